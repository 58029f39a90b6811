//go:build unix

package syslog

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func readNow(conn *net.TCPConn, buffer []byte) (size int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	if closed := raw.Control(func(fd uintptr) { size, err = unix.Read(int(fd), buffer) }); closed != nil {
		return 0, closed
	}
	switch {
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
		return 0, os.ErrDeadlineExceeded
	case err != nil:
		return 0, err
	case size == 0:
		return 0, io.EOF
	}
	return size, nil
}

// isReady says whether a datagram or a connection is waiting.
func isReady(socket syscall.Conn) (ready bool) {
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			count, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			ready = count > 0 || errors.Is(err, unix.EINTR)
		})
	}
	return ready
}

// wakeAt sets how many bytes must be ready before the kernel says so. A read gives fewer all the same.
func wakeAt(conn *net.TCPConn, size int) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVLOWAT, size) })
	}
}

// stopReceiving makes Linux refuse further data, and keep what it has for reading.
func stopReceiving(conn *net.TCPConn) { _ = conn.CloseRead() }
