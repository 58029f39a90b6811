package kafka

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// shipped makes a chunk of one byte from each word: "a-3" was read on the host a three hours ago by its own clock, which
// also dated the record. In "a+2@-3" the broker dated it.
func shipped(t *testing.T, words string) (chunks []*chunkpb.Chunk, records []*kgo.Record) {
	hours := func(text string) time.Time {
		d, err := time.ParseDuration(text + "h")
		must(t, err)
		return now.Add(d)
	}
	sent := map[string]uint64{}
	for word := range strings.FieldsSeq(words) {
		host := word[:1]
		read, stamp, byBroker := strings.Cut(word[1:], "@")
		origin, err := (&chunkpb.Origin{Host: host}).MarshalVT()
		must(t, err)
		c := &chunkpb.Chunk{Version: 1, Stream: []byte(strings.Repeat(host, 12)), Offset: sent[host], Origin: origin, ReadTime: hours(read).UnixMilli(), Data: []byte("\n")}
		sent[host]++
		record := &kgo.Record{Topic: "logs", Timestamp: hours(read)}
		record.Value, err = c.MarshalVT()
		must(t, err)
		if byBroker {
			record.Timestamp, record.Headers = hours(stamp), []kgo.RecordHeader{{Key: "clock", Value: []byte("broker")}}
		}
		chunks, records = append(chunks, c), append(records, record)
	}
	return chunks, records
}

func TestWrongClocksDoNotCutARange(t *testing.T) {
	for name, c := range map[string]struct {
		records, from, to string
		// want is the selected records, the end of those that are read, and the doubted hosts.
		want string
	}{
		"sound clocks":                      {"a-9 b-8 a-7 b-5.5 a-3 b-1", "8h", "6h", "[1 2] 4 []"},
		"one record from the future":        {"a-3 b+8 a-2 b-1", "", "1s", "[0 1 2 3] 4 [b]"},
		"the last record from the future":   {"a-3 a+8", "4h", "1s", "[0 1] 2 [a]"},
		"the future after the range":        {"a-9 a-3 b+8 a-1", "", "6h", "[0] 1 [b]"},
		"a clock that was ahead":            {"a-9 a-1 a-8 a-3", "", "6h", "[0 1 2] 3 [a]"},
		"two hosts that disagree":           {"a-9 b-1 a-8 a-3", "", "6h", "[0 2] 3 [a b]"},
		"the broker settles it":             {"a-9 b-1 a-8@-8 a-3@-3", "", "6h", "[0 1 2] 3 [b]"},
		"a fast host that the broker dated": {"b-7@-9 b-5@-7 b-3.5@-5.5 b-1@-3", "8h", "6h", "[1] 3 []"},
		"a slow host widens no other's":     {"a-7 a-3 b-200 a-1", "8h", "6h", "[0] 1 [a b]"},
		"a slow host at the end":            {"a-2 b-200", "3h", "1s", "[0 1] 2 [a b]"},
		"a start that was stamped ahead":    {"b-1 a-9@-9 a-8@-8 a-2@-2", "3h", "", "[3] 4 [b]"},
		// A reader that went on would doubt b.
		"reading ends at the broker's word": {"a-7@-7 a-3@-3 b+8", "8h", "6h", "[0] 1 []"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newFakeBroker(t, 1)
			chunks, records := shipped(t, c.records)
			b.produce(records...)
			s, id := resolve(t, source.SelectionFlags{From: c.from, To: c.to}), source.Partition{Topic: "logs"}
			r, err := b.reader.Locate(t.Context(), s)
			must(t, err)
			var selected []int64
			for offset := r.From[id]; offset < r.Ends[id]; offset++ {
				if s.Holds(chunks[offset]) {
					selected = append(selected, offset)
				}
			}
			if got := fmt.Sprint(selected, r.Ends[id], r.Doubted); got != c.want || (len(r.Doubted) > 0) != strings.Contains(r.Shortfall(), "wrong clock") {
				t.Errorf("got %s, not %s, and the user is told %q", got, c.want, r.Shortfall())
			}
			again, err := b.reader.Locate(t.Context(), s.Resumed())
			if err != nil || again.Ends[id] < r.Ends[id] {
				t.Errorf("a resumed command ends at %d: %v", again.Ends[id], err)
			}
		})
	}
}
