package settings

import (
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// port is where a source listens. Its host is empty for every interface.
type port struct {
	source, network, host string
	number                int
}

func (p port) clashesWith(other port) bool {
	return p.network == other.network && p.number == other.number && (p.host == other.host || p.host == "" || other.host == "")
}

// validatePorts refuses two listeners on one port, where chance would decide at each start which source gets the messages.
func validatePorts(sources []Source) error {
	var errs []error
	var taken []port
	for i, source := range sources {
		listen := func(key, network, address string) {
			host, digits, _ := net.SplitHostPort(address)
			number, err := strconv.Atoi(digits)
			if err != nil { // There is no such listener, or its own check refuses it.
				return
			}
			if net.ParseIP(host).IsUnspecified() {
				host = ""
			}
			wanted := port{source.Name, network, host, number}
			for _, other := range taken {
				if wanted.clashesWith(other) {
					err := fmt.Errorf("source %s already listens on %s port %d; give each listener a port of its own", other.source, network, number)
					errs = append(errs, config.At(err, i, "syslog", key))
				}
			}
			taken = append(taken, wanted)
		}
		if s := source.Syslog; s != nil {
			listen("udp", "UDP", s.UDP)
			listen("tcp", "TCP", s.TCP)
			if s.TLS != nil && s.TLS.Address != s.TCP { // The same address twice has an error of its own.
				listen("tls", "TCP", s.TLS.Address)
			}
		}
	}
	return errors.Join(errs...)
}
