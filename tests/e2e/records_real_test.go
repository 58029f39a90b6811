//go:build real

package e2e

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/internal/format/record"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

// interleavedStream is a stream with two writers.
type interleavedStream struct {
	origin *chunkpb.Origin
	wrap   func(writer int, text string) []byte
	offset uint64
}

func interleavedStreams() []*interleavedStream {
	return []*interleavedStream{
		{origin: &chunkpb.Origin{Path: "/var/log/pods/shop_web_0a/app/0.log"}, wrap: func(writer int, text string) []byte {
			return fmt.Appendf(nil, "%s %s F %s\n", time.Now().UTC().Format(time.RFC3339), []string{"stdout", "stderr"}[writer], text)
		}},
		{origin: &chunkpb.Origin{Path: "journal", Framing: chunkpb.Framing_FRAMING_JOURNAL}, wrap: func(writer int, text string) []byte {
			var j record.Journal
			j.Field([]byte(record.Realtime), fmt.Append(nil, time.Now().UnixMicro()))
			j.Field([]byte("_PID"), fmt.Append(nil, writer))
			j.Field([]byte("ORDER"), []byte("A\x0017"))
			j.Field([]byte(record.Message), []byte(text))
			j.End()
			return j.Lines
		}},
		{origin: &chunkpb.Origin{Path: "syslog", Framing: chunkpb.Framing_FRAMING_SYSLOG}, wrap: func(writer int, text string) []byte {
			receipt := record.AppendReceipt(nil, time.Now(), record.TCP, netip.MustParseAddrPort("192.0.2.7:4000"))
			return record.AppendSyslog(nil, receipt, fmt.Appendf(nil, `<11>1 - fw-%d app - - [a b="c"] %s`, writer, text), record.Whole)
		}},
	}
}

// chunk has each line from both writers.
func (s *interleavedStream) chunk(rig *harness.Rig, lines ...string) *kgo.Record {
	s.origin.Host, s.origin.Source = "web-1", "app"
	origin, err := s.origin.MarshalVT()
	rig.Must(err)
	c := &chunkpb.Chunk{Version: 2, Stream: fmt.Appendf(nil, "%12.12s", s.origin.Path), Offset: s.offset, Origin: origin, ReadTime: time.Now().UnixMilli()}
	for _, line := range lines {
		c.Data = slices.Concat(c.Data, s.wrap(0, line), s.wrap(1, line))
	}
	s.offset += uint64(len(c.Data))
	value, err := c.MarshalVT()
	rig.Must(err)
	return &kgo.Record{Key: c.Stream, Value: value}
}

func TestARangeMayBeginAmidInterleavedEvents(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	streams := interleavedStreams()
	send := func(lines ...string) {
		for _, s := range streams {
			rig.Produce(s.chunk(rig, lines...))
		}
	}
	ofEachWriter := func(messages ...string) []string { return slices.Repeat(messages, 2*len(streams)) }
	const early, late = "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nKeyError: 3", "ERROR failed\n\tat a.B.c(B.java:1)"

	send(strings.Split(early, "\n")[:2]...)
	start := time.Now().Truncate(time.Second).Add(2 * time.Second)
	time.Sleep(time.Until(start))
	send("KeyError: 3", "ERROR failed", "\tat a.B.c(B.java:1)")
	from := "--from=" + start.UTC().Format(time.RFC3339)
	indexer := rig.Indexer("live", quickGroup)
	indexer.Once()
	live := rig.WaitForMessages(ofEachWriter(early, late)...)

	wantExactly(t, inspect(t, indexer, true, "cat", "--format=raw", from), strings.Join(ofEachWriter(late+"\n"), ""))
	wantExactly(t, inspect(t, indexer, true, "cat", "--host=fw-1", from), "fw-1:syslog: ERROR failed\nfw-1:syslog: \tat a.B.c(B.java:1)\n")
	wantPrinted(t, inspect(t, indexer, true, "verify", from), agrees)

	rig.Request(http.MethodDelete, "/"+live[0].Index, "", nil)
	indexer.Succeeds("replay", "-c", "$CONFIG", "--in-place", from)
	rig.WaitForMessages(ofEachWriter(late)...)
	indexer.Succeeds("replay", "-c", "$CONFIG", "--in-place")
	wantPrinted(t, inspect(t, indexer, true, "verify"), agrees)

	// The new rules would make an event of the last line of the early one.
	indexer.Configure(quickGroup, "pipelines: [{multiline: none}]")
	indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v2-", from)
	indexer.Succeeds(promoteWith()...)
	send("after")
	indexer.Once()
	rig.WaitForMessages(ofEachWriter(early, "ERROR failed", "\tat a.B.c(B.java:1)", "after")...)

	var mappings any
	rig.Request(http.MethodGet, "/"+live[0].Index+"/_mapping", "", &mappings)
	if text := fmt.Sprint(mappings); strings.Contains(text, "order:") || strings.Contains(text, "structured_data:map[properties") {
		t.Errorf("a writer's own keys have become fields: %s", text)
	}
}
