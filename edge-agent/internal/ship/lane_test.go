package ship

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// texts is an input with no files: each stream is its own text, and its own receipt.
type texts struct{}

func (texts) Describe(text string) Description {
	return Description{Path: "stdin", Backlog: int64(len(text))}
}
func (texts) Wake() {}

func (texts) Read(text string, buffer []byte, _ int) (Chunk, string, bool) {
	const lead = 3
	return Chunk{Data: append(buffer[lead:lead], text...), Lead: lead, Offset: 7}, text, true
}

func TestALaneTakesSourcesInTurnsAndFreesItsBuffer(t *testing.T) {
	now := time.Now()
	store, err := checkpoint.Open("", checkpoint.Options{Log: zap.NewNop(), ReadOnly: true}, now)
	if err != nil {
		t.Fatal(err)
	}
	config := settings.Default()
	config.Sources = []settings.Source{{Name: "a"}, {Name: "b"}, {Name: "paused"}}
	store.SetPaused("paused", true, nil)
	var load *Load
	shipper := New(config, store, func(l *Load) { load = l })
	lane := OpenLane[string, string](shipper, "logs", texts{}, now)
	var receipts []string
	deliver := func() {
		load.Delivered(3)
		lane.Collect(func(receipt *string, _ bool) { receipts = append(receipts, *receipt) })
	}
	deliver()
	for _, text := range []string{"a 1", "a 2", "paused 1", "b 1"} {
		lane.Enqueue(shipper.Source(strings.Fields(text)[0]), text)
	}
	lane.Dispatch(now)
	var sent []string
	for _, record := range load.Records {
		var c chunkpb.Chunk
		if err := chunk.Decode(record.Value, &c); err != nil || c.Offset != 7 {
			t.Fatalf("%v: %v", &c, err)
		}
		sent = append(sent, string(c.Data))
	}
	deliver()
	if want := []string{"a 1", "b 1", "a 2"}; !slices.Equal(sent, want) || !slices.Equal(receipts, want) || lane.HasWork() {
		t.Errorf("sent %q, with receipts %q", sent, receipts)
	}
	lane.Dispatch(now.Add(keepBuffer + time.Second))
	if lane.packer.buffer != nil {
		t.Error("the buffer is kept")
	}
}

func TestHotStreamsStayOutOfTheirHostsPartition(t *testing.T) {
	for _, partitions := range []int32{1, 2, 12} {
		home := partitionFor("test", "/a.log", partitions, 0)
		expectAway := func(what string, got int32) {
			t.Helper()
			if got >= partitions || (got == home) != (partitions == 1) {
				t.Fatalf("%s went to partition %d of %d, and its host's is %d", what, got, partitions, home)
			}
		}
		reached := map[int32]bool{}
		for i := range 200 {
			partition := partitionFor("test", fmt.Sprint("/", i, ".log"), partitions, HotStream)
			expectAway("a hot stream", partition)
			reached[partition] = true
		}
		if len(reached) < int(partitions)-1 {
			t.Errorf("hot streams reach only %d of %d partitions", len(reached), partitions)
		}
	}
}

type recorder struct{ records []Record }

func (*recorder) Partitions(context.Context, string) (int32, error) { return 1, nil }

func (r *recorder) Send(_ context.Context, _ string, records []Record) error {
	r.records = append(r.records, records...)
	return nil
}

func TestALoadThatNeedsASyncStaysIfThatFails(t *testing.T) {
	kafka := new(recorder)
	courier := NewCourier(kafka, nil, func() error { return errors.New("input/output error") })
	defer courier.Close()
	for _, needsSync := range []bool{true, false} {
		arrived := make(chan outcome, 1)
		courier.Carry(&Load{Records: make([]Record, 1), NeedsSync: needsSync, arrived: arrived, wake: func() {}})
		if news := <-arrived; news.delivered == needsSync || (len(kafka.records) == 0) != needsSync {
			t.Errorf("needing a sync is %v: %+v, with %d records sent", needsSync, news, len(kafka.records))
		}
	}
}
