package harness

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/tailrace-logs/tailrace/tests/servers"
)

// Journald is a real systemd-journald on a host of its own: a mount namespace with its own /run, /var/log and ids.
// It needs root. It begins with a volatile journal, as early in a boot; Flush makes it a lasting one.
type Journald struct {
	// Directory is that host's /var/log/journal, as the test sees it.
	Directory string

	rig          *Rig
	host, daemon *Program
}

// bootHost has the folder as $0. The process that it leaves keeps the namespace while journald is restarted.
const bootHost = `
mount -t tmpfs tmpfs /run
mount --bind "$0/log" /var/log
mount --bind "$0/machine-id" /etc/machine-id
mount --bind "$0/boot-id" /proc/sys/kernel/random/boot_id
mkdir -p /run/systemd/journal /run/systemd/journald.conf.d
cp "$0/journald.conf" /run/systemd/journald.conf.d/zz-test.conf
exec sleep infinity`

// journaldSettings keep it from the machine's kernel log, audit settings and terminals, and from dropping entries.
const journaldSettings = `[Journal]
Storage=auto
ReadKMsg=no
Audit=
ForwardToWall=no
ForwardToSyslog=no
RateLimitBurst=0
SystemMaxFiles=1000
RuntimeMaxFiles=1000
`

// Journald starts one, with any further lines of journald.conf, such as SystemMaxFileSize=1M.
func (r *Rig) Journald(settings ...string) *Journald {
	r.T.Helper()
	j := &Journald{Directory: r.Path("journald/log/journal"), rig: r}
	r.Must(os.MkdirAll(j.Directory, 0o755))
	r.Append("journald/machine-id", strings.ReplaceAll(randomUUID(), "-", "")+"\n")
	r.Append("journald/journald.conf", journaldSettings+strings.Join(settings, "\n")+"\n")
	j.host = r.own(&Program{Name: "journald's host", rig: r, binary: "unshare"})
	j.daemon = r.own(&Program{Name: "journald", rig: r, binary: "/lib/systemd/systemd-journald", Env: []string{"SYSTEMD_LOG_TARGET=console"}})
	j.boot()
	return j
}

func randomUUID() string {
	id := make([]byte, 16)
	_, _ = rand.Read(id)
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

func (j *Journald) boot() {
	r := j.rig
	r.T.Helper()
	r.Must(os.WriteFile(r.Path("journald/boot-id"), []byte(randomUUID()+"\n"), 0o644))
	j.host.Launch("--mount", "--propagation=private", "sh", "-ec", bootHost, r.Path("journald"))
	r.WaitFor("journald's host", func() bool {
		if !j.host.Running() {
			r.T.Fatalf("cannot make a mount namespace for journald, which needs root and `apt-get install systemd`: %s", j.host.Log())
		}
		name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", j.host.Pid()))
		return string(name) == "sleep\n"
	})
	j.start()
}

func (j *Journald) start() {
	j.rig.T.Helper()
	j.daemon.Wrapper = append(j.Wrapper(), "unshare", "--net")
	j.daemon.Launch()
	j.rig.WaitFor("journald", func() bool {
		if !j.daemon.Running() {
			j.rig.T.Fatalf("journald has ended")
		}
		return j.command("journalctl", "--sync").Run() == nil
	})
}

// Wrapper runs a Program on journald's host, until the next Reboot. There `journal: true` reads its journal.
func (j *Journald) Wrapper() []string {
	return []string{"nsenter", "--mount", "--target", strconv.Itoa(j.host.Pid()), "--wd=" + j.rig.Dir, "--"}
}

func (j *Journald) command(args ...string) *exec.Cmd {
	line := slices.Concat(j.Wrapper(), args)
	command := exec.Command(line[0], line[1:]...)
	command.SysProcAttr = dieWithParent()
	return command
}

// Journalctl runs it on journald's host, as with --rotate or --vacuum-size=1, and gives its output.
func (j *Journald) Journalctl(args ...string) string {
	j.rig.T.Helper()
	var complaints strings.Builder
	command := j.command(append([]string{"journalctl"}, args...)...)
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		j.rig.T.Fatalf("journalctl %v: %v: %s", args, err, &complaints)
	}
	return string(output)
}

// Flush has journald copy the volatile journal to Directory, and go on there.
func (j *Journald) Flush() *Journald {
	j.rig.T.Helper()
	j.Journalctl("--flush")
	return j
}

// Crash kills journald and starts it again. What it had not yet stored is lost, and open Services are cut off.
func (j *Journald) Crash() {
	j.rig.T.Helper()
	j.daemon.Kill()
	j.start()
}

// Reboot gives the host a new boot id and an empty /run.
func (j *Journald) Reboot() {
	j.rig.T.Helper()
	j.daemon.Stop()
	j.host.Kill()
	j.boot()
}

// Service starts a process whose standard output is the journal, and which prints what is written to it.
// Close returns when journald has stored it all. A wrapper may make it another user's.
func (j *Journald) Service(identifier string, wrapper ...string) io.WriteCloser {
	j.rig.T.Helper()
	command := j.command(append(wrapper, "systemd-cat", "--identifier="+identifier)...)
	input, err := command.StdinPipe()
	j.rig.Must(err)
	j.rig.Must(command.Start())
	j.rig.T.Cleanup(func() { _ = command.Process.Kill() })
	return service{input, command, j}
}

type service struct {
	io.WriteCloser
	command  *exec.Cmd
	journald *Journald
}

func (s service) Close() error {
	_ = s.WriteCloser.Close()
	if err := s.command.Wait(); err != nil {
		return err
	}
	return s.journald.command("journalctl", "--sync").Run()
}

// Print is a Service that prints the text and ends.
func (j *Journald) Print(identifier, text string, wrapper ...string) {
	j.rig.T.Helper()
	service := j.Service(identifier, wrapper...)
	_, err := io.WriteString(service, text)
	j.rig.Must(err)
	j.rig.Must(service.Close())
}

// JournalEntry is an entry's fields, each as NAME=value. Values may hold any bytes.
type JournalEntry []string

// AppendJournal has systemd-journal-remote add entries to a journal file, which it creates if need be, and gives its path.
// An entry needs __REALTIME_TIMESTAMP, __MONOTONIC_TIMESTAMP and _BOOT_ID, and may claim any other field too.
func (r *Rig) AppendJournal(name string, entries ...JournalEntry) string {
	r.T.Helper()
	return r.AppendJournalWith(nil, name, entries...)
}

// AppendJournalWith adds NAME=value pairs to its environment.
func (r *Rig) AppendJournalWith(variables []string, name string, entries ...JournalEntry) string {
	r.T.Helper()
	var export []byte
	for _, entry := range entries {
		for _, field := range entry {
			if name, value, _ := strings.Cut(field, "="); strings.ContainsAny(value, "\n\x00") {
				field = name + "\n" + string(binary.LittleEndian.AppendUint64(nil, uint64(len(value)))) + value
			}
			export = append(append(export, field...), '\n')
		}
		export = append(export, '\n')
	}
	program, err := servers.JournalRemote(context.Background())
	r.Must(err)
	path := r.Path(name)
	r.Must(os.MkdirAll(filepath.Dir(path), 0o755))
	command := exec.Command(program, "--output="+path, "-")
	command.Env = append(os.Environ(), variables...)
	command.Stdin = strings.NewReader(string(export))
	if output, err := command.CombinedOutput(); err != nil {
		r.T.Fatalf("systemd-journal-remote: %v: %s", err, output)
	}
	return path
}

// Children are the processes that the running program has started, and not yet waited for.
func (p *Program) Children() (children []procfs.Proc) {
	p.rig.T.Helper()
	all, err := procfs.AllProcs()
	p.rig.Must(err)
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.PPID == p.Pid() {
			children = append(children, process)
		}
	}
	return children
}
