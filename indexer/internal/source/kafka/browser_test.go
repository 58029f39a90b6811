package kafka

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// browse gives the first byte of each value that is read, or "-" for none, in sorted order. It stops at a value of "!".
func (b *fakeBroker) browse(browser Browser) (string, error) {
	ctx, cancel := context.WithTimeout(b.t.Context(), 20*time.Second)
	defer cancel()
	browser.Connection, browser.Outages = b.reader.Connection, b.reader.Outages
	var read []byte
	err := browser.Read(ctx, func(_ source.Partition, record *kgo.Record) error {
		switch {
		case string(record.Value) == "!":
			return errEnough
		case record.Value == nil:
			read = append(read, '-')
		default:
			read = append(read, record.Value[0])
		}
		return nil
	})
	slices.Sort(read)
	return string(read), err
}

var errEnough = errors.New("the visitor has seen enough")

func TestABrowserReadsBetweenItsOffsetsAndJoinsNoGroup(t *testing.T) {
	b := newFakeBroker(t, 2)
	b.send(first, "a", "b", "c", "d")
	b.send(second, "e", "f")
	for want, browser := range map[string]Browser{
		"bcef": {From: source.Offsets{first: 1, second: 0}, Ends: source.Offsets{first: 3, second: 2}},
		"f":    {From: source.Offsets{first: 4, second: 1}, Ends: source.Offsets{first: 4, second: 2}},
		"":     {From: source.Offsets{first: 0}, Ends: source.Offsets{}},
	} {
		if got, err := b.browse(browser); err != nil || got != want {
			t.Errorf("read %q, not %q: %v", got, want, err)
		}
	}
	if groups, err := b.reader.Cluster.Admin.ListGroups(t.Context()); err != nil || len(groups) > 0 {
		t.Errorf("the groups are %v: %v", groups, err)
	}
}

func TestABrowserWithNoEndsFollowsTheLog(t *testing.T) {
	b := newFakeBroker(t, 1)
	b.send(first, "a")
	later := []string{"b", "!"}
	got, err := b.browse(Browser{From: source.Offsets{first: 0}, Polled: func() error {
		b.send(first, later...)
		later = nil
		return nil
	}})
	if got != "ab" || !errors.Is(err, errEnough) {
		t.Errorf("read %q: %v", got, err)
	}
}

func TestABrowserThatBeginsPastTheEndSkipsNothing(t *testing.T) {
	b := newFakeBroker(t, 1)
	b.send(first, "a", "b", "!")
	if got, err := b.browse(Browser{From: source.Offsets{first: 100}}); got != "ab" || !errors.Is(err, errEnough) {
		t.Errorf("read %q: %v", got, err)
	}
}

func TestABrowserSaysThatRetentionOvertookIt(t *testing.T) {
	b := newFakeBroker(t, 1)
	b.send(first, "a", "b", "c")
	must(t, b.DeleteRecords(first.Topic, first.Number, 2))
	got, err := b.browse(Browser{From: source.Offsets{first: 0}, Ends: source.Offsets{first: 3}})
	if got != "" || err == nil || !strings.Contains(err.Error(), "deleted before they could be read") {
		t.Errorf("read %q: %v", got, err)
	}
}

func TestABatchThatIsTooLargeIsBrowsedAsARecordWithNoValue(t *testing.T) {
	b := newFakeBroker(t, 1)
	b.send(first, "a", strings.Repeat("x", 200<<10), "b")
	if got, err := b.browse(Browser{From: source.Offsets{first: 0}, Ends: source.Offsets{first: 3}, MaxBatch: 100 << 10}); err != nil || got != "-ab" {
		t.Errorf("read %q: %v", got, err)
	}
}

// If the client backed off after each refused batch, these twelve polls would take over half a minute.
func TestABacklogThatCompressesWellIsBrowsedWithoutBackingOff(t *testing.T) {
	const size, records = 512 << 10, 12 * browseBytes / (512 << 10)
	b := newFakeBroker(t, 1)
	b.send(first, slices.Repeat([]string{strings.Repeat("x", size)}, records)...)
	if got, err := b.browse(Browser{From: source.Offsets{first: 0}, Ends: source.Offsets{first: records}}); err != nil || len(got) != records {
		t.Errorf("read %d of %d records: %v", len(got), records, err)
	}
}
