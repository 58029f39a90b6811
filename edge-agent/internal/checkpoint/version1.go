package checkpoint

import (
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/proto/checkpointpb"
)

// migrate turns a record of format version 1 into a present one.
// Such a record is a letter for its kind, a key, and fields in a fixed order.
func migrate(body []byte) ([]byte, error) {
	r := &positional{data: body[1:]}
	record := &checkpointpb.Record{Key: uint64(r.number())}
	switch body[0] {
	case 'M':
		record.Agent = r.agent()
	case 'S':
		record.Stream = r.stream()
		record.Progress = r.progress()
	case 'P':
		record.Progress = r.progress()
	case 'F':
		record.Forget = true
	default:
		r.failed = true
	}
	if r.failed {
		return nil, errMalformed
	}
	return record.MarshalVT()
}

// positional reads the fields of version 1. The literals below list them in their stored order.
type positional struct {
	data   []byte
	failed bool
}

func (r *positional) stream() *checkpointpb.Stream {
	s := &checkpointpb.Stream{Id: r.text(), Partition: int32(r.number()), Topic: string(r.text()), Encoding: string(r.text()), Path: r.text()}
	s.File = &checkpointpb.File{
		Home: r.text(), Location: r.text(), Device: uint64(r.number()), Inode: uint64(r.number()), Folder: uint64(r.number()),
		Birth: r.number(), FirstModTime: r.number(), Guest: uint32(r.number()), Head: r.mark(), Spooled: r.mark(),
	}
	r.flags(&s.File.Archive, &s.File.Copy, &s.File.Old, &s.File.Own)
	return s
}

func (r *positional) progress() *checkpointpb.Progress {
	file := &checkpointpb.FileProgress{Size: r.number(), ModTime: r.number()}
	p := &checkpointpb.Progress{File: file, Length: r.number(), Skipped: r.number(), PartialEnd: r.number()}
	file.Missing = r.number()
	p.Acked = r.mark()
	p.Sent = r.mark()
	file.Seen = r.mark()
	r.flags(&p.Ended, &p.Drained)
	return p
}

func (r *positional) agent() *checkpointpb.Agent {
	var old struct {
		Host, Boot      string
		Created         int64
		Stopped, Paused bool
		Config          json.RawMessage
		Globs           map[string]time.Time
		PausedSources   []string `json:"paused_sources"`
		LostBytes       int64    `json:"lost_bytes"`
		Losses          []struct {
			Path  string
			Bytes int64
			Time  time.Time
		}
	}
	if err := json.Unmarshal(r.data, &old); err != nil {
		r.failed = true
	}
	agent := &checkpointpb.Agent{
		Host: old.Host, Boot: old.Boot, Created: old.Created, Stopped: old.Stopped, Config: old.Config,
		Paused: old.Paused, PausedSources: old.PausedSources, LostBytes: old.LostBytes,
	}
	for _, pattern := range slices.Sorted(maps.Keys(old.Globs)) {
		glob := &checkpointpb.Glob{Pattern: []byte(pattern)}
		if added := old.Globs[pattern]; !added.IsZero() {
			glob.Added = added.UnixNano()
		}
		agent.Globs = append(agent.Globs, glob)
	}
	for _, loss := range old.Losses {
		agent.Losses = append(agent.Losses, &checkpointpb.Loss{Path: []byte(loss.Path), Bytes: loss.Bytes, Time: loss.Time.UnixNano()})
	}
	return agent
}

func (r *positional) number() int64 {
	value, size := binary.Varint(r.data)
	if size <= 0 {
		r.failed = true
		return 0
	}
	r.data = r.data[size:]
	return value
}

func (r *positional) text() []byte {
	length := r.number()
	if length < 0 || length > int64(len(r.data)) {
		r.failed = true
		return nil
	}
	text := r.data[:length]
	r.data = r.data[length:]
	return text
}

func (r *positional) mark() *checkpointpb.Mark {
	return &checkpointpb.Mark{End: r.number(), Len: uint32(r.number()), Sum: uint32(r.number())}
}

func (r *positional) flags(flags ...*bool) {
	bits := r.number()
	for i, flag := range flags {
		*flag = bits&(1<<i) != 0
	}
}
