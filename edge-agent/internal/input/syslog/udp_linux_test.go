package syslog

import (
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/format/record"
)

func TestADatagramIsOneMessage(t *testing.T) {
	t.Parallel()
	r := start(t, settings.Syslog{UDP: anyPort})
	conn := r.dial(record.UDP)
	want := []string{"<13>a\nb", "5 <13>c", strings.Repeat("x", 65000)}
	for _, datagram := range []string{want[0] + "\n\x00", "\n", want[1], want[2]} {
		r.send(conn, datagram)
	}
	r.stop()
	if !slices.Equal(r.messages, want) {
		t.Errorf("got %.20q", r.messages)
	}
}

func TestEveryDatagramIsKeptOrCounted(t *testing.T) {
	t.Parallel()
	r := start(t, settings.Syslog{UDP: anyPort})
	conn := r.dial(record.UDP)
	r.setFull(true)
	r.send(conn, "<13>no room")
	r.await("the count", func() bool { return r.lost[lostForNoRoom] == 1 })
	r.setFull(false)

	large := strings.Repeat("x", 60_000)
	sent := 3 * receiveBuffer / len(large)
	r.stall.Lock()
	for range sent {
		r.send(conn, large)
	}
	r.stall.Unlock()
	r.stop()
	if dropped := int(r.lost[lostInKernel]); dropped == 0 || dropped+len(r.messages) != sent {
		t.Errorf("of %d, %d are kept and %d counted", sent, len(r.messages), dropped)
	}
}
