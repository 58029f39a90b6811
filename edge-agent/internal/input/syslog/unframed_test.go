package syslog

import (
	"slices"
	"testing"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/format/record"
)

func TestAPriorityEndsAMessageOnlyIfNothingElseDoes(t *testing.T) {
	for stream, want := range map[string][]string{
		"<13>a<13>b":                          {"<13>a", "<13>b"},
		"<13>a <b>\r<189>2: b\r<13>c\r<1>d\r": {"<13>a <b>", "<189>2: b", "<13>c", "<1>d"},
		"<13>a<13>b<13>c" + long + "y<13>d":   {"<13>a", "<13>b", "<13>c", long + "|truncated", "y|continuation", "<13>d"},
		"<13>got <14>a\n<13>got <1>b <2>c":    {"<13>got <14>a", "<13>got <1>b <2>c|truncated"},
		counted("<13>a<13>b<13>c<13>d"):       {"<13>a<13>b<13>c<13>d"},
		"got <1>a <2>b <3>c\n":                {"got <1>a <2>b <3>c"},
	} {
		for step := 1; step <= len(stream); step++ {
			if got := frame(t, stream, 100, step); !slices.Equal(got, want) {
				t.Fatalf("%q, %d bytes at a time, gives %q", stream, step, got)
			}
		}
	}
}

func TestSilenceEndsOnlyAnUnframedSendersMessage(t *testing.T) {
	r := start(t, settings.Syslog{TCP: anyPort})
	slow := r.send(r.dial(record.TCP), "<13>slow")
	r.send(r.dial(record.TCP), "<13>a<13>b")
	r.awaitMessage("<13>b")
	r.send(slow, " but whole\n")
	r.awaitMessage("<13>slow but whole")
}
