package fleet

import (
	"cmp"
	"context"
	"errors"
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

var errFilesUnread = errors.New("the list of files is kept in Kafka, which does not answer")

// Details reads a host's last heartbeat from Kafka again, since the roster keeps no files.
// If that fails, it gives what the roster knows along with the error.
func (f *Fleet) Details(ctx context.Context, id string) (*Details, error) {
	f.mu.Lock()
	h := f.roster.hosts[id]
	if h == nil {
		f.mu.Unlock()
		return nil, ErrNoSuchHost
	}
	d := &Details{Host: h.judged(f.asOf), FileList: []File{}, History: h.charted(f.asOf)}
	partition, offset := h.partition, h.offset
	isKafkaAway := f.faults.heartbeats != nil
	f.mu.Unlock()
	if isKafkaAway {
		return d, errFilesUnread
	}

	var details fleetpb.Details
	err := f.browse(ctx, source.Offsets{partition: offset}, source.Offsets{partition: offset + 1}, func(_ source.Partition, record *kgo.Record) {
		if beat, err := heartbeat.Decode(record.Value); err == nil && string(record.Key) == id {
			_ = details.UnmarshalVT(beat.Details) // what cannot be read is not shown
		}
	})
	if err != nil {
		return d, cmp.Or(f.Outages.Err(), errFilesUnread)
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
