package condition

import (
	"bytes"
	"net/netip"
	"strings"
)

// parseNetwork reads a network in CIDR notation, or one address. An IPv4 network that is mapped into IPv6 becomes plain IPv4.
func parseNetwork(text string) (netip.Prefix, bool) {
	network, err := netip.ParsePrefix(text)
	if single, singleErr := netip.ParseAddr(text); singleErr == nil {
		network, err = netip.PrefixFrom(single, single.BitLen()), nil
	}
	const mappingBits = 96
	if network.Addr().Is4In6() && network.Bits() >= mappingBits {
		network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-mappingBits)
	}
	return network, err == nil
}

// inNetwork takes an address in any spelling, also with a zone or in brackets. A network of several addresses takes one with a port too.
func inNetwork(network netip.Prefix, value []byte) bool {
	const longest = 100
	if len(value) > longest || !bytes.ContainsAny(value, ".:") {
		return false
	}
	text := string(value)
	address, err := netip.ParseAddr(strings.Trim(text, "[] "))
	if err != nil && !network.IsSingleIP() {
		withPort, _ := netip.ParseAddrPort(text)
		address = withPort.Addr()
	}
	return network.Contains(address.WithZone("").Unmap())
}
