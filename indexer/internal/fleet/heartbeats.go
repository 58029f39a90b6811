package fleet

import (
	"context"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
)

// readHeartbeats reads to the end of each topic as it is now.
func (f *Fleet) readHeartbeats(ctx context.Context) error {
	from, ends := source.Offsets{}, source.Offsets{}
	for _, topic := range f.Topics {
		first, last, err := kafka.Extent(ctx, f.Admin, heartbeat.Topic(topic).Name)
		if err != nil {
			return err
		}
		for id, start := range first {
			from[id] = start
			if f.next[id] <= last[id] { // otherwise the topic was deleted and made again
				from[id] = max(start, f.next[id])
			}
		}
		maps.Copy(ends, last)
	}
	f.next = maps.Clone(from)
	if maps.Equal(from, ends) {
		return nil
	}
	return f.browse(ctx, from, ends, func(id source.Partition, record *kgo.Record) {
		f.next[id] = record.Offset + 1
		f.progress.Add(1)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.roster.take(id, record, time.Now())
	})
}

func (f *Fleet) browse(ctx context.Context, from, ends source.Offsets, visit func(source.Partition, *kgo.Record)) error {
	browser := kafka.Browser{Connection: f.Connection, Outages: f.Outages, From: from, Ends: ends}
	return browser.Read(ctx, func(id source.Partition, record *kgo.Record) error {
		visit(id, record)
		return nil
	})
}
