package journal

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// pipeSize is the most that Linux gives an ordinary user by default.
	pipeSize = 1 << 20
	// fillTime is about half of what journalctl takes to fill the pipe on a fast machine.
	fillTime = 8 * time.Millisecond
	// writeSize is how much journalctl prints at a time while it has more to print.
	writeSize = 4 << 10
)

// pipe is the agent's end of a child's output, which it lets fill up between reads. It is not an os.File,
// since Go's poller would wake a thread at each of the child's writes, and that costs more than the parsing.
type pipe struct {
	fd              int
	limit, fillTime time.Duration
	// taken counts the bytes since the last pause.
	taken int
}

// newPipe also gives the child's end. A read that gets nothing within the limit fails.
func newPipe(limit time.Duration) (io.ReadCloser, *os.File, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, err
	}
	read, write := &pipe{fd: ends[0], limit: limit}, os.NewFile(uintptr(ends[1]), "pipe")
	if err := unix.SetNonblock(read.fd, true); err != nil {
		return nil, nil, errors.Join(err, read.Close(), write.Close())
	}
	// If the size is refused, a pause would only hold the child up.
	if _, err := unix.FcntlInt(uintptr(read.fd), unix.F_SETPIPE_SZ, pipeSize); err == nil {
		read.fillTime = fillTime
	}
	return read, write, nil
}

func (p *pipe) Read(into []byte) (int, error) {
	for {
		size, err := unix.Read(p.fd, into)
		switch {
		case errors.Is(err, unix.EAGAIN):
			if err := p.await(); err != nil {
				return 0, err
			}
		case err != nil:
			return 0, err
		case size == 0:
			return 0, io.EOF
		default:
			p.taken += size
			return size, nil
		}
	}
}

// await lets a child that is busy get ahead, and waits for the next write of one that is not.
func (p *pipe) await() error {
	if p.taken >= writeSize {
		p.taken = 0
		time.Sleep(p.fillTime)
		return nil
	}
	// The kernel takes the time that has passed off left, so a signal does not prolong the wait.
	left := unix.NsecToTimespec(int64(p.limit))
	for {
		ready, err := unix.Ppoll([]unix.PollFd{{Fd: int32(p.fd), Events: unix.POLLIN}}, &left, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err == nil && ready == 0:
			return os.ErrDeadlineExceeded
		default:
			return err
		}
	}
}

func (p *pipe) Close() error { return unix.Close(p.fd) }
