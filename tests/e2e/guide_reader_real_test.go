//go:build real

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

var (
	// guideBlock is a shell block with its mark, and the text block right after it.
	guideBlock = regexp.MustCompile("(?s)```sh ?(\\w*)\n(.*?)```\n(?:\n```text\n(.*?)```)?")
	// wholeConfig is a here-document that holds an agent's or an indexer's config.
	wholeConfig = regexp.MustCompile(`(?s)<<END\n(kafka:.*?\n)END\n`)
	// padding lies between a table's columns. Indentation is not padding, so that a caret must stand where it is shown.
	padding = regexp.MustCompile(`(\S)[ \t]+`)
)

// reader pastes a guide's shell blocks into one bash, as a newcomer would. The word after a block's "sh" says how:
//
//	(none)      It is run once, and each command must succeed.
//	repeatable  It may be pasted again, and is run until it prints what the guide promises.
//	untested    It needs what no test has, such as Docker, so only its syntax is checked.
//
// A text block right after it is all that it prints, apart from padding. There "…" stands for any text.
type reader struct {
	*harness.Rig
	t *testing.T
	// wrapper is a command that runs the shell, and env adds NAME=value pairs to its environment.
	wrapper, env []string
	// swaps are pairs of a text in the guide and what is pasted in its place. Of two that begin at one place, the first wins.
	swaps []string
	// after has what the world outside the shell does once a block with the key in it has run.
	after map[string]func()

	input    io.Writer
	statuses *bufio.Reader
}

// newReader gives the guide's topics, groups and indices, whose names all begin with "tailrace", the rig's prefix in its place.
func newReader(t *testing.T) *reader {
	rig := harness.New(t)
	rig.Group = rig.Prefix + "-indexer"
	rig.Must(os.CopyFS(rig.Path("deploy"), os.DirFS(filepath.Join(harness.Root(t), "deploy"))))
	rig.Must(os.Mkdir(rig.Path("bin"), 0o755))
	for _, program := range []string{"edge-agent", "indexer"} {
		rig.Must(os.Symlink(harness.Binary(t, program), rig.Path("bin/"+program)))
	}
	r := &reader{Rig: rig, t: t, env: slices.Concat(harness.NoCloud, []string{"TMPDIR=" + rig.Dir}), swaps: []string{
		"127.0.0.1:9092", rig.Broker, "http://127.0.0.1:9200", rig.EngineURL,
		"tailrace-", rig.Prefix + "-", "[tailrace,", "[" + rig.Topic + ",",
		// Other tests can keep the servers busy for longer than a run waits by default.
		"--once", fmt.Sprint("--once --timeout ", rig.Patience),
		// The programs are built and the servers are up, so make only has to know the targets.
		"make ", fmt.Sprintf("make --dry-run --directory=%q ", harness.Root(t)),
	}}
	if admin := servers.FromEnvironment().Admin(); admin.User != "" {
		r.swaps = append(r.swaps, "curl ", fmt.Sprintf("curl --user %s:%s ", admin.User, admin.Password))
	}
	return r
}

// follow begins with the set-up that every guide refers to.
func (r *reader) follow(guide string) {
	const first = "first-logs.md"
	blocks := r.blocks(guide)
	if guide != first {
		blocks = slices.Insert(blocks, 0, r.blocks(first)[0])
	}
	r.startShell()
	for _, block := range blocks {
		mark, commands, promised := block[1], r.isolate(block[2]), block[3]
		switch mark {
		case "":
			r.once(commands, promised)
		case "repeatable":
			r.repeat(commands, promised)
		case "untested":
			r.once("bash -n <<'BLOCK'\n"+commands+"BLOCK\n", "")
		default:
			r.t.Fatalf("a block has the unknown mark %q", mark)
		}
		for text, react := range r.after {
			if strings.Contains(commands, text) {
				react()
			}
		}
	}
	// The next guide's indexer would share its group with one that this guide has left running.
	r.once(`test -z "$(jobs -pr)"`, "")
}

func (r *reader) blocks(guide string) [][]string {
	name := "docs/guides/" + guide
	text := inClone(r.t, name)[name]
	blocks := guideBlock.FindAllStringSubmatch(text, -1)
	if len(blocks) == 0 || strings.Contains(guideBlock.ReplaceAllString(text, ""), "```") {
		r.t.Fatalf("%s must have shell blocks, and no others but a text block right after one", name)
	}
	return blocks
}

// isolate also lays each config over the rig's, whose names take the place of the defaults that a guide does not spell out.
func (r *reader) isolate(commands string) string {
	return wholeConfig.ReplaceAllStringFunc(strings.NewReplacer(r.swaps...).Replace(commands), func(document string) string {
		return "<<END\n" + r.overRigs(wholeConfig.FindStringSubmatch(document)[1]) + "END\n"
	})
}

func (r *reader) overRigs(config string) string {
	prepare := r.Indexer
	if agentKey.MatchString(config) {
		prepare = r.Agent
	}
	merged, err := os.ReadFile(prepare("guide", config).Config)
	r.Must(err)
	return string(merged)
}

func (r *reader) once(commands, promised string) {
	r.t.Helper()
	if printed := r.paste(commands, ". %q"); promised != "" && !asPromised(printed, promised) {
		r.t.Fatalf("%sprinted:\n%sbut the guide promises:\n%s", commands, printed, promised)
	}
}

func (r *reader) repeat(commands, promised string) {
	r.t.Helper()
	for deadline := time.Now().Add(r.Patience); ; time.Sleep(300 * time.Millisecond) {
		printed := r.paste(commands, "(. %q) || echo 'It failed.'")
		if asPromised(printed, promised) {
			return
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("%sprinted:\n%s%sbut the guide promises:\n%s", commands, printed, r.written("stderr"), promised)
		}
	}
}

func asPromised(printed, promised string) bool {
	tidy := func(text string) string { return strings.TrimSpace(padding.ReplaceAllString(text, "$1 ")) }
	pattern := strings.ReplaceAll(regexp.QuoteMeta(tidy(promised)), "…", ".*")
	return regexp.MustCompile("(?s)^" + pattern + "$").MatchString(tidy(printed))
}

// paste saves the commands in a file, and has the shell run a line with that file's name. It gives their standard output.
func (r *reader) paste(commands, line string) string {
	r.t.Helper()
	// The files are new each time, since a program in the background keeps those of its own block open.
	for _, name := range []string{"block", "stdout", "stderr"} {
		r.Must(os.RemoveAll(r.Path(name)))
	}
	_, err := fmt.Fprintf(r.input, "{ "+line+"; } </dev/null >%q 2>%q; echo $?\n", r.Append("block", commands), r.Path("stdout"), r.Path("stderr"))
	r.Must(err)
	if _, err := r.statuses.ReadString('\n'); err != nil {
		r.t.Fatalf("%sfailed (%v):\n%s%s", commands, err, r.written("stdout"), r.written("stderr"))
	}
	return r.written("stdout")
}

// written gives a file's text with the names that the guide uses.
func (r *reader) written(name string) string {
	text, err := os.ReadFile(r.Path(name))
	if err != nil {
		return err.Error()
	}
	return strings.ReplaceAll(string(text), r.Prefix, "tailrace")
}

// startShell starts a shell that ends at the first failure. It stops its jobs then, and also if this process dies, which ends its input.
func (r *reader) startShell() {
	line := slices.Concat(r.wrapper, []string{"bash", "-euo", "pipefail"})
	shell := exec.Command(line[0], line[1:]...)
	shell.Dir, shell.Env, shell.SysProcAttr = r.Dir, append(os.Environ(), r.env...), &syscall.SysProcAttr{Setpgid: true}
	var err error
	r.input, err = shell.StdinPipe()
	r.Must(err)
	statuses, writer, err := os.Pipe()
	r.Must(err)
	defer writer.Close()
	shell.Stdout, r.statuses = writer, bufio.NewReader(statuses)
	r.Must(statuses.SetReadDeadline(time.Now().Add(2 * r.Patience)))
	r.Must(shell.Start())
	r.t.Cleanup(func() {
		_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // It may have ended by itself.
		_ = shell.Wait()
		_ = statuses.Close()
		if logs, _ := filepath.Glob(r.Path("*/*.out")); r.t.Failed() {
			for _, log := range logs {
				r.t.Logf("%s:\n%s", filepath.Base(log), r.written(log))
			}
		}
	})
	r.once(`trap 'kill $(jobs -p)' EXIT`, "")
}
