package syslog

import (
	"net"
	"unsafe"

	"golang.org/x/sys/unix"
)

// growReceiveBuffer gets as much of size as net.core.rmem_max allows, or all of it with CAP_NET_ADMIN.
func growReceiveBuffer(socket *net.UDPConn, size int) {
	_ = socket.SetReadBuffer(size)
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, size) })
	}
}

// kernelDrops gives the count of datagrams that the socket has had to drop, which wraps around, and the size of its buffer.
func kernelDrops(socket *net.UDPConn) (drops, buffer uint32, ok bool) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, 0, false
	}
	var info [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(info))
	_ = raw.Control(func(fd uintptr) {
		_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_MEMINFO, uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
		ok = errno == 0
	})
	return info[unix.SK_MEMINFO_DROPS], info[unix.SK_MEMINFO_RCVBUF], ok
}
