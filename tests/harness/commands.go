package harness

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Succeeds is Command, which must end with exit status 0.
func (p *Program) Succeeds(args ...string) (stdout string) {
	p.rig.T.Helper()
	stdout, stderr, err := p.Command(args...)
	if err != nil {
		p.rig.T.Fatalf("%v: %v\n%s%s", args, err, stdout, stderr)
	}
	return stdout
}

// Refuses is Command, which must fail with an error that holds the text.
func (p *Program) Refuses(text string, args ...string) {
	p.rig.T.Helper()
	if stdout, stderr, err := p.Command(args...); err == nil || !strings.Contains(stderr, text) {
		p.rig.T.Fatalf("%v: want a refusal with %q; have %v\n%s%s", args, text, err, stdout, stderr)
	}
}

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// Runbook runs the first shell block under a heading of a page in docs/, as it
// is written, in a folder where the program's config is indexer.yaml.
func (p *Program) Runbook(page, heading string) (stdout string) {
	r := p.rig
	r.T.Helper()
	text, err := os.ReadFile(filepath.Join(Root(r.T), "docs", page))
	r.Must(err)
	_, section, _ := strings.Cut(string(text), "# "+heading+"\n")
	block := shellBlock.FindStringSubmatch(section)
	if block == nil {
		r.T.Fatalf("%s has no commands under %q", page, heading)
	}
	config, err := os.ReadFile(p.Config)
	r.Must(err)
	r.Must(os.WriteFile(r.Path("indexer.yaml"), config, 0o644))
	shell := &Program{rig: r, binary: "/bin/sh", Env: []string{"PATH=" + filepath.Dir(p.binary) + ":" + os.Getenv("PATH")}}
	stdout = shell.Succeeds("-exc", block[1])
	r.T.Logf("%s:\n%s", heading, stdout)
	return stdout
}
