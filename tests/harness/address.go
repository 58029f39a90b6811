package harness

import (
	"net"
	"net/netip"
)

// ReserveAddress gives an address on loopback at which a program can listen, again and again, until the test ends.
// The same port of 127.0.0.1 is held meanwhile, so that the kernel gives it to nobody else.
func (r *Rig) ReserveAddress() netip.AddrPort {
	r.T.Helper()
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 2}), Listen(r.T).Addr().(*net.TCPAddr).AddrPort().Port())
}

// Dial connects over TCP as soon as something listens at the address. The connection is closed when the test ends.
func (r *Rig) Dial(address netip.AddrPort) (conn *net.TCPConn) {
	r.T.Helper()
	r.WaitFor("a listener at "+address.String(), func() bool {
		var err error
		conn, err = net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(address))
		return err == nil
	})
	r.T.Cleanup(func() { _ = conn.Close() })
	return conn
}
