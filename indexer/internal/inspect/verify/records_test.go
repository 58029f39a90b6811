package verify

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/inspecttest"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/internal/format/record"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// heldTopic is a topic of one stream, whose records can be read backwards.
type heldTopic struct{ inspecttest.Topic }

func (t heldTopic) ReadBack(_ context.Context, _ source.Partition, before int64, _ chunk.StreamID, visit func(source.Record) bool) error {
	for _, c := range slices.Backward(t.Topic[:before]) {
		value, err := c.MarshalVT()
		if err != nil || !visit(source.Record{Value: value}) {
			return err
		}
	}
	return nil
}

// twoSenders has a chunk for each line of the text, as each of two hosts has sent it to a relay.
func twoSenders(text string) (topic inspecttest.Topic) {
	origin, _ := (&chunkpb.Origin{Source: "app", Host: "relay", Path: "syslog", Framing: chunkpb.Framing_FRAMING_SYSLOG}).MarshalVT()
	offset := uint64(0)
	for line := range strings.Lines(text) {
		for sender := range byte(2) {
			receipt := record.AppendReceipt(nil, inspecttest.ReadTime, record.UDP, netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 2, sender}), 514))
			c := inspecttest.Chunk("relay", offset, string(record.AppendSyslog(nil, receipt, fmt.Appendf(nil, "<13>1 - fw-%d app - - - %s", sender, line), record.Whole)))
			c.Origin = origin
			offset += uint64(len(c.Data))
			topic = append(topic, c)
		}
	}
	return topic
}

func TestARangeMayBeginAtAnyRecord(t *testing.T) {
	rules, topic := inspecttest.Rules(t, ""), twoSenders(severalLines)
	whole := indexAll(t, topic, rules)
	for from, c := range topic {
		reader := topic.Reader(rules)
		reader.Range = topic.Range(from, len(topic))
		for _, reader.Chunks = range []source.Reader{topic, heldTopic{topic}} {
			if got := outcome(t, reader, whole, &group{committed: 99}); !strings.HasSuffix(got, agreement) {
				t.Errorf("from record %d of a %T: %s", from, reader.Chunks, got)
			}
		}
		// Having read back, it excuses nothing at the start.
		lacking := &engine{documents: whole.where(func(d output.Document) bool {
			_, offset, _ := document.ParseID(d.ID)
			return offset != c.Offset
		})}
		if got := outcome(t, reader, lacking, &group{committed: 99}); strings.Contains(got, "1 missing") != (len(lacking.documents) < len(whole.documents)) {
			t.Errorf("without the document at record %d: %s", from, got)
		}
	}
}

func TestHostChoosesASender(t *testing.T) {
	rules, topic := inspecttest.Rules(t, ""), twoSenders("failed\n\tat a.B.c(B.java:1)\n")
	const first, second = "fw-0:syslog: failed\nfw-0:syslog: \tat a.B.c(B.java:1)\n", "fw-1:syslog: failed\nfw-1:syslog: \tat a.B.c(B.java:1)\n"
	for host, want := range map[string]string{"fw-1": second, "192.0.2.0": first, "relay": first + second, "other": ""} {
		reader := topic.Reader(rules)
		reader.Selection.Flags.Host = []string{host}
		var out strings.Builder
		if err := inspect.Cat(t.Context(), &out, reader, inspect.Text); err != nil || out.String() != want {
			t.Errorf("--host %s printed %q, %v", host, out.String(), err)
		}
		if got := outcome(t, reader, indexAll(t, topic, rules), &group{committed: 99}); want != "" && !strings.HasSuffix(got, agreement) {
			t.Errorf("--host %s: %s", host, got)
		}
	}
}
