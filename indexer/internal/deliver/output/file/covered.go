package file

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/ndjson"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Covered implements output.Sink.
func (s *Sink) Covered(ctx context.Context, schema *route.Schema, stream chunk.StreamID, offset uint64) (end uint64, err error) {
	err = s.outages.Retry(ctx, "The folder "+s.dir, func() error {
		files, err := s.list(schema.Prefixes...)
		for _, f := range files {
			reach, failure := f.reach(stream, offset)
			end = max(end, reach)
			err = errors.Join(err, failure)
		}
		return err
	})
	return end, err
}

// survey says where in a file each stream lies, so that Covered rarely has to read it.
type survey struct {
	of      os.FileInfo
	length  int64
	streams map[chunk.StreamID]extent
}

// extent is a range of the file, and the range of the stream that its documents span.
type extent struct {
	first, last int64
	start, end  uint64
}

// reach gives the end of the stream's live document that spans offset, or 0.
func (b *bulkFile) reach(stream chunk.StreamID, offset uint64) (uint64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f, err := os.Open(b.path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	if err := b.survey.update(f); err != nil {
		return 0, err
	}
	e := b.survey.streams[stream]
	if offset <= e.start || offset >= e.end {
		return 0, nil
	}
	type outcome struct {
		version uint64
		deleted bool
	}
	spanning := map[uint64]outcome{}
	err = scan(f, e.first, e.last, func(a document.Address, isDelete bool, _, _ int64) {
		if a.Stream == stream && a.Offset < offset && a.End() > offset && a.Version >= spanning[a.Offset].version {
			spanning[a.Offset] = outcome{a.Version, isDelete}
		}
	})
	var end uint64
	for start, o := range spanning {
		if !o.deleted {
			end = max(end, (&document.Address{Offset: start, Version: o.version}).End())
		}
	}
	return end, err
}

// update scans what the file has gained, or all of it if it was replaced.
func (s *survey) update(f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if s.of == nil || !os.SameFile(s.of, info) || info.Size() < s.length {
		*s = survey{of: info, streams: map[chunk.StreamID]extent{}}
	}
	err = scan(f, s.length, info.Size(), func(a document.Address, _ bool, from, to int64) {
		e, known := s.streams[a.Stream]
		if !known {
			e = extent{first: from, start: a.Offset}
		}
		s.streams[a.Stream] = extent{e.first, to, min(e.start, a.Offset), max(e.end, a.End())}
	})
	if err == nil {
		s.length = info.Size()
	}
	return err
}

// scan visits the action line of each operation in a range of the file, with that line's own range.
func scan(f *os.File, from, to int64, visit func(a document.Address, isDelete bool, from, to int64)) error {
	lines := bufio.NewReaderSize(io.NewSectionReader(f, from, to-from), int(min(to-from, 256<<10)))
	for atStart := true; from < to; {
		line, err := lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) && (err != io.EOF || len(line) == 0) {
			return err
		}
		if a, isDelete, ok := ndjson.ParseAction(line); ok && atStart {
			visit(a, isDelete, from, from+int64(len(line)))
		}
		from += int64(len(line))
		atStart = err == nil
	}
	return nil
}
