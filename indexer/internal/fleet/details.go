package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
	"github.com/tailrace-logs/tailrace/proto/fleetpb"
)

// Details is all that is known of one host.
type Details struct {
	Host
	StateDir   string    `json:"state_dir"`
	Started    time.Time `json:"started,omitzero"`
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
	partition, offset := h.partition, h.offset
	f.mu.Unlock()

	var details fleetpb.Details
	err := f.browse(ctx, source.Offsets{partition: offset}, source.Offsets{partition: offset + 1}, func(_ source.Partition, record *kgo.Record) {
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
