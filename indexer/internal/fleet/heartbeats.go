package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/consume"
	"github.com/tailrace-logs/tailrace/indexer/internal/offsets"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/internal/heartbeat"
	"github.com/tailrace-logs/tailrace/proto/fleetpb"
)

// Extent gives where a topic's partitions begin and end. A topic that does not exist has none.
func (f *Fleet) Extent(ctx context.Context, topic string) (starts, ends partition.Offsets, err error) {
	if starts, err = offsets.Listed(f.Admin.ListStartOffsets(ctx, topic)); err == nil {
		ends, err = offsets.Listed(f.Admin.ListEndOffsets(ctx, topic))
	}
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, fmt.Errorf("cannot list the offsets of %s: %w", topic, err)
	}
	return starts, ends, nil
}

// readHeartbeats reads to the end of each topic as it is now.
func (f *Fleet) readHeartbeats(ctx context.Context) error {
	from, ends := partition.Offsets{}, partition.Offsets{}
	for _, topic := range f.Topics {
		first, last, err := f.Extent(ctx, heartbeat.Topic(topic).Name)
		if err != nil {
			return err
		}
		for id, start := range first {
			if from[id] = start; f.next[id] <= last[id] { // else the topic was made anew
				from[id] = max(start, f.next[id])
			}
		}
		maps.Copy(ends, last)
	}
	f.next = maps.Clone(from)
	if maps.Equal(from, ends) {
		return nil
	}
	return f.browse(ctx, from, ends, func(id partition.ID, record *kgo.Record) {
		f.next[id] = record.Offset + 1
		f.progress.Add(1)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.roster.take(id, record, time.Now())
	})
}

func (f *Fleet) browse(ctx context.Context, from, ends partition.Offsets, visit func(partition.ID, *kgo.Record)) error {
	browser := consume.Browser{Connection: f.Connection, Outages: f.Outages, From: from, Ends: ends}
	return browser.Read(ctx, func(id partition.ID, record *kgo.Record) error { visit(id, record); return nil })
}

// Details is all that is known of one host.
type Details struct {
	Host
	StateDir   string    `json:"state_dir"`
	Started    time.Time `json:"started"`
	SpoolBytes uint64    `json:"spool_bytes"`
	FileList   []File    `json:"file_list"`
	History    []Point   `json:"history"`
}

// File is one of a host's files.
type File struct {
	Path   string `json:"path"`
	Source string `json:"source"`
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
	Offset uint64 `json:"offset"`
	Behind uint64 `json:"behind"`
}

// ErrNoSuchHost says that the roster lacks a host.
var ErrNoSuchHost = errors.New("no such host is known")

// Details reads a host's last heartbeat from Kafka again, since the roster keeps no files.
func (f *Fleet) Details(ctx context.Context, id string) (*Details, error) {
	f.mu.Lock()
	h := f.roster.hosts[id]
	if h == nil {
		f.mu.Unlock()
		return nil, ErrNoSuchHost
	}
	d := &Details{Host: h.judged(f.asOf), FileList: []File{}, History: append([]Point{}, h.history...)}
	place, offset := h.place, h.offset
	f.mu.Unlock()

	var details fleetpb.Details
	err := f.browse(ctx, partition.Offsets{place: offset}, partition.Offsets{place: offset + 1}, func(_ partition.ID, record *kgo.Record) {
		if beat, err := heartbeat.Decode(record.Value); err == nil && string(record.Key) == id {
			_ = details.UnmarshalVT(beat.Details) // what cannot be read is not shown
		}
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the heartbeat of %s: %w", d.Name, err)
	}
	d.StateDir, d.SpoolBytes = details.StateDir, details.SpoolBytes
	if details.Started > 0 && details.Started < 1<<32 {
		d.Started = time.Unix(details.Started, 0).UTC()
	}
	for _, file := range details.Files[:min(len(details.Files), heartbeat.MaxFiles)] {
		d.FileList = append(d.FileList, File{file.Path, file.Source, file.State, file.Reason, file.Offset, file.Behind})
	}
	return d, nil
}
