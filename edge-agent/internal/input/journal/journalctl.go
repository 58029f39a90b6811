package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	// followPatience is how long a journalctl that follows may take to print an entry that is known to be there.
	followPatience = time.Second
	// patience is the same for one that reads to the end, which may have to wait for a slow disk.
	patience = 2 * time.Minute
)

// errCorrupt means that journalctl ended because of what is in the file, so that trying again is of no use.
var errCorrupt = errors.New("journalctl cannot read on")

func findJournalctl() (string, error) {
	path, err := exec.LookPath("journalctl")
	if err != nil {
		return "", errors.New("journalctl, which reads the journal for the agent, is not on PATH; install the package systemd, or add its folder to PATH")
	}
	return path, nil
}

// journalctl is a child process that prints the entries of one file.
type journalctl struct {
	*exportParser
	command *exec.Cmd
	output  io.ReadCloser
	errors  firstBytes
}

// launch starts it. handle, if not nil, is its descriptor 3.
func launch(ctx context.Context, program string, wanted units, handle *os.File, limit time.Duration, args ...string) (*journalctl, error) {
	read, write, err := newPipe(limit)
	if err != nil {
		return nil, err
	}
	defer write.Close()
	j := &journalctl{output: read}
	j.exportParser = newExportParser(j.output, wanted)
	j.command = exec.CommandContext(ctx, program, append([]string{"--output=export", "--all", "--no-pager"}, args...)...)
	// Its complaints must come here, in English, and not go to the journal, where each would be an entry to read.
	j.command.Env = append(os.Environ(), "LC_ALL=C", "SYSTEMD_LOG_TARGET=console", "SYSTEMD_LOG_LEVEL=warning", "SYSTEMD_COLORS=0")
	j.command.Stdout = write
	j.command.Stderr = &j.errors
	j.command.WaitDelay = time.Second
	j.command.SysProcAttr = dieWithParent()
	if handle != nil {
		j.command.ExtraFiles = []*os.File{handle}
	}
	if err := j.command.Start(); err != nil {
		_ = read.Close()
		return nil, fmt.Errorf("cannot start journalctl: %w", err)
	}
	return j, nil
}

// close ends the process, whatever it is doing.
func (j *journalctl) close() {
	_ = j.command.Process.Kill()
	_ = j.command.Wait()
	_ = j.output.Close()
}

// corruptions are the errors with which journalctl reports a file's content, as it words them.
var corruptions = []string{"Bad message", "No data available", "Cannot assign requested address", "Identifier removed", "Invalid argument"}

// explain turns the error that ended its output into nil for the end of the file, errCorrupt, or a fault of journalctl.
func (j *journalctl) explain(readErr error) error {
	switch {
	case errors.Is(readErr, errCorrupt):
		return readErr
	case !errors.Is(readErr, io.EOF):
		return fmt.Errorf("journalctl prints nothing: %w", readErr)
	}
	err := j.command.Wait()
	if err == nil {
		return nil
	}
	said := strings.Join(strings.Fields(string(j.errors)), " ")
	for _, corruption := range corruptions {
		if strings.Contains(said, corruption) {
			return fmt.Errorf("%w: %s", errCorrupt, said)
		}
	}
	return fmt.Errorf("journalctl failed (%w): %s; it must run for this user, and be as new as the journald that wrote the file", err, said)
}

// firstBytes keeps the beginning of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(more []byte) (int, error) {
	*b = append(*b, more[:min(len(more), 512-len(*b))]...)
	return len(more), nil
}
