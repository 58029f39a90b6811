//go:build !linux

package syslog

import "net"

// growReceiveBuffer halves size until the system allows it.
func growReceiveBuffer(socket *net.UDPConn, size int) {
	for size > maxDatagram && socket.SetReadBuffer(size) != nil {
		size /= 2
	}
}

// kernelDrops gives false, since only Linux counts them for each socket.
func kernelDrops(*net.UDPConn) (drops, buffer uint32, ok bool) { return 0, 0, false }
