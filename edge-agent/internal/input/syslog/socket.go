package syslog

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// mostGraces keeps an endless sender from holding up a stop.
const mostGraces = 6

// socket is a TCP connection that can also be read without waiting, even through TLS.
type socket struct {
	*net.TCPConn
	// impatient makes Read give os.ErrDeadlineExceeded in place of waiting. TLS survives that error.
	impatient bool
	// mute drops what TLS writes after the handshake, such as the answer to a key update. A sender that asked
	// for many and read none would otherwise make a read wait.
	mute bool
	// backlogged says that the agent is behind, so that the sender's kernel may hold bytes which it could not send yet.
	backlogged atomic.Bool
	hangingUp  sync.Once
}

func (s *socket) Read(buffer []byte) (int, error) {
	if s.impatient {
		return readNow(s.TCPConn, buffer)
	}
	return s.TCPConn.Read(buffer)
}

func (s *socket) Write(data []byte) (int, error) {
	if s.mute {
		return len(data), nil
	}
	return s.TCPConn.Write(data)
}

// hangUp ends the connection without dropping anything that the kernel has acknowledged, as Close would. The sender is
// told at once, and has the grace to stop, or several while it has a backlog. Reads then give what is left, and end.
func (s *socket) hangUp(grace time.Duration) {
	s.hangingUp.Do(func() {
		_ = s.CloseWrite()
		go func() {
			for range mostGraces {
				time.Sleep(grace)
				if !s.backlogged.Load() {
					break
				}
			}
			stopReceiving(s.TCPConn)
		}()
	})
}
