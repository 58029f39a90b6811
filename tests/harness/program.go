package harness

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Program is an agent or an indexer, which may be started again and again on
// the same config and state. A failed test shows the end of its log.
type Program struct {
	Name string
	// Config is the path of its config file.
	Config string
	// Env adds NAME=value pairs to its environment.
	Env []string
	// Wrapper is a command that runs it, such as prlimit --nofile=256.
	Wrapper []string

	rig          *Rig
	binary, base string
	log          sharedBuffer
	process      *process
}

type process struct {
	*exec.Cmd
	ended chan struct{}
	err   error
}

func (r *Rig) program(binary, name, base string, config []string) *Program {
	r.T.Helper()
	p := &Program{Name: binary + " " + name, Config: r.Path("config/" + binary + "-" + name + ".yaml"), rig: r, binary: Binary(r.T, binary), base: base}
	p.Configure(config...)
	return r.own(p)
}

// Foreign prepares another project's program, for Launch. Its config file has the given name and text.
func (r *Rig) Foreign(binary, configName, config string) *Program {
	r.T.Helper()
	return r.own(&Program{Name: binary, Config: r.Append("config/"+configName, r.Expand(config)), rig: r, binary: binary})
}

func (r *Rig) own(p *Program) *Program {
	r.T.Cleanup(func() {
		p.Kill()
		if log := p.Log(); r.T.Failed() && log != "" {
			r.T.Logf("%s wrote:\n%s", p.Name, log[max(0, len(log)-6000):])
		}
	})
	return p
}

// Start runs `run -c CONFIG` and any further arguments in the background.
func (p *Program) Start(args ...string) *Program {
	p.rig.T.Helper()
	return p.Launch(append([]string{"run", "-c", p.Config}, args...)...)
}

// Launch is Start with just these arguments, expanded as by Command.
func (p *Program) Launch(args ...string) *Program {
	p.rig.T.Helper()
	if p.Running() {
		p.rig.T.Fatalf("%s is running already", p.Name)
	}
	started := &process{Cmd: p.command(context.Background(), args), ended: make(chan struct{})}
	started.Stdout, started.Stderr = &p.log, &p.log
	p.rig.Must(started.Start())
	go func() {
		started.err = started.Wait()
		close(started.ended)
	}()
	p.process = started
	return p
}

// Once runs it with --once, which must succeed.
func (p *Program) Once(args ...string) {
	p.rig.T.Helper()
	p.StartOnce(args...).Succeed()
}

// StartOnce is Start with --once. Other tests can hold up a real engine for longer than the default --timeout, so it has the rig's patience.
func (p *Program) StartOnce(args ...string) *Program {
	p.rig.T.Helper()
	return p.Start(append([]string{"--once", "--timeout", p.rig.Patience.String()}, args...)...)
}

// Command runs the binary to its end with just these arguments, in which the
// rig's variables and $CONFIG are expanded. It may run beside Start.
func (p *Program) Command(args ...string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), p.rig.Patience)
	defer cancel()
	var out, errOut strings.Builder
	command := p.command(ctx, args)
	command.Stdout, command.Stderr = &out, io.MultiWriter(&errOut, &p.log)
	err = command.Run()
	return out.String(), errOut.String(), err
}

func (p *Program) command(ctx context.Context, args []string) *exec.Cmd {
	line := slices.Concat(p.Wrapper, []string{p.binary}, args)
	for i := range line {
		line[i] = p.rig.Expand(strings.ReplaceAll(line[i], "$CONFIG", p.Config))
	}
	command := exec.CommandContext(ctx, line[0], line[1:]...)
	inherited := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "AWS_") })
	command.Dir = p.rig.Dir
	command.Env = slices.Concat(inherited, NoCloud, p.Env)
	command.SysProcAttr = dieWithParent()
	return command
}

// Running says whether it was started and has not ended.
func (p *Program) Running() bool {
	if p.process == nil {
		return false
	}
	select {
	case <-p.process.ended:
		return false
	default:
		return true
	}
}

// Wait waits for it to end, and gives nil for exit status 0.
func (p *Program) Wait() error {
	p.rig.T.Helper()
	select {
	case <-p.process.ended:
	case <-time.After(p.rig.Patience):
		_ = p.process.Process.Signal(syscall.SIGQUIT) // so that its log shows where it stood
		time.Sleep(time.Second)
		p.rig.T.Fatalf("waited %v for %s to end", p.rig.Patience, p.Name)
	}
	return p.process.err
}

// Succeed waits for it to end with exit status 0.
func (p *Program) Succeed() {
	p.rig.T.Helper()
	if err := p.Wait(); err != nil {
		p.rig.T.Fatalf("%s failed: %v", p.Name, err)
	}
}

// Stop sends SIGTERM, after which it must end with exit status 0.
func (p *Program) Stop() {
	p.rig.T.Helper()
	p.Signal(syscall.SIGTERM)
	p.Succeed()
}

// Kill is kill -9, and returns once it has ended.
func (p *Program) Kill() {
	if p.process != nil {
		_ = p.process.Process.Kill() // it may have ended by itself
		<-p.process.ended
	}
}

// Freeze stops it in its tracks, as a stalled machine would.
func (p *Program) Freeze() { p.Signal(syscall.SIGSTOP) }

// Thaw lets it go on.
func (p *Program) Thaw() { p.Signal(syscall.SIGCONT) }

// Signal sends a signal to the running process.
func (p *Program) Signal(signal os.Signal) {
	p.rig.T.Helper()
	if err := p.process.Process.Signal(signal); err != nil {
		p.rig.T.Fatalf("cannot send %q to %s: %v", signal, p.Name, err)
	}
}

// Pid is that of the last process started.
func (p *Program) Pid() int { return p.process.Process.Pid }

// Log is what all its runs have written.
func (p *Program) Log() string { return p.log.String() }

// WaitForLog returns once its log holds the text.
func (p *Program) WaitForLog(text string) {
	p.rig.T.Helper()
	p.rig.WaitFor(p.Name+" to log "+text, func() bool { return strings.Contains(p.Log(), text) })
}

type sharedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *sharedBuffer) Write(text []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(text)
}

func (b *sharedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
