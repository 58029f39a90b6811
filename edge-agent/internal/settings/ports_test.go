package settings

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/config"
)

func TestTwoSourcesCannotShareAPort(t *testing.T) {
	for _, c := range []struct {
		first, second string
		refused       bool
	}{
		{"udp: ':5514'", "udp: ':5514'", true},
		{"tcp: '127.0.0.1:5514'", "tcp: '0.0.0.0:5514'", true},
		{"tcp: '[::]:5514'", "tcp: '127.0.0.1:5514'", true},
		{"udp: ':5514'", "tcp: ':5514'", false},
		{"udp: ':5514'", "udp: ':5515'", false},
		{"udp: '127.0.0.1:5514'", "udp: '127.0.0.2:5514'", false},
	} {
		text := fmt.Appendf(nil, "kafka: {brokers: [127.0.0.1:1]}\nsources:\n- {name: a, syslog: {%s}}\n- {name: b, syslog: {%s}}", c.first, c.second)
		err := config.Parse("agent.yaml", text, Default())
		if (err != nil) != c.refused || (c.refused && !strings.Contains(err.Error(), "agent.yaml:4: source a already listens")) {
			t.Errorf("%s and %s: %v", c.first, c.second, err)
		}
	}
}
