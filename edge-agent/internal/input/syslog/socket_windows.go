package syslog

import (
	"net"
	"syscall"
	"time"
)

// readNow waits for a moment, since a read whose deadline has passed is not even tried.
func readNow(conn *net.TCPConn, buffer []byte) (int, error) {
	_ = conn.SetReadDeadline(time.Now().Add(time.Millisecond))
	return conn.Read(buffer)
}

func isReady(syscall.Conn) bool { return false }

func wakeAt(*net.TCPConn, int) {}

func stopReceiving(conn *net.TCPConn) { _ = conn.Close() }
