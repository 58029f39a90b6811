package kafka

import (
	"bytes"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const (
	// backBytes is about the most that one ReadBack fetches. Kafka cannot pick out a stream, so this counts all of the partition's.
	backBytes = 64 << 20
	// Its first window has firstWindow records. Later ones are larger, up to about windowBytes.
	firstWindow, windowBytes = 16, 16 << 20
)

// ReadBack implements source.BackReader.
func (k Reader) ReadBack(ctx context.Context, id source.Partition, before int64, stream chunk.StreamID, visit func(source.Record) bool) error {
	starts, err := ListedOffsets(k.Cluster.Admin.ListStartOffsets(ctx, id.Topic))
	if err != nil {
		return err
	}
	var c chunkpb.Chunk
	for window, fetched := int64(firstWindow), int64(0); before > starts[id] && fetched < backBytes; {
		from := max(starts[id], before-window)
		var found []source.Record
		size, begins := int64(1), false
		browser := Browser{Connection: k.Connection, Outages: k.Outages, From: source.Offsets{id: from}, Ends: source.Offsets{id: before}}
		if err := browser.Read(ctx, func(_ source.Partition, record *kgo.Record) error {
			size += int64(len(record.Value))
			if chunk.Decode(record.Value, &c) == nil && bytes.Equal(c.Stream, stream[:]) {
				found = append(found, source.Record{Offset: record.Offset, Epoch: record.LeaderEpoch, Key: record.Key, Value: record.Value})
				begins = begins || c.Offset == c.Skipped
			}
			return nil
		}); err != nil {
			return err
		}
		for _, record := range slices.Backward(found) {
			if !visit(record) {
				return nil
			}
		}
		if begins {
			return nil
		}
		before, fetched = from, fetched+size
		window = max(1, min(8*window, window*windowBytes/size))
	}
	return nil
}
