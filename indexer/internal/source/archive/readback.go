package archive

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/object"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// longestSilence is how far ReadBack looks for a stream's chunk before the last that it found, in seconds. Without
// it, a stream that is older than the archive would cost every index of its partition. An indexer forgets a stream as soon.
const longestSilence = int64(30 * object.Day / time.Second)

// ReadBack implements source.BackReader.
func (r *Reader) ReadBack(ctx context.Context, id source.Partition, before int64, stream chunk.StreamID, visit func(source.Record) bool) error {
	var seen int64 // when the stream was last met
	for more := true; more; {
		o, found, err := r.objectBefore(ctx, id, before)
		if !found || seen-o.Latest > longestSilence {
			return err
		}
		seen = cmp.Or(seen, o.Earliest)
		index, err := r.index(ctx, o)
		if err != nil {
			return r.excuse(o, err)
		}
		end := before - position(o.Name, 0)
		for _, w := range slices.Backward(index.Windows) {
			if more && w.First < end && slices.ContainsFunc(w.Blocks, func(b object.Block) bool { return b.MayHold(stream) }) {
				seen = o.Earliest
				if more, err = r.visitBackwards(ctx, part{Object: o, from: w.First, end: min(end, w.End)}, stream, visit); err != nil {
					return err
				}
			}
		}
		before = position(o.Name, o.First)
	}
	return nil
}

// visitBackwards visits a stream's records in one window, and says whether to go on.
func (r *Reader) visitBackwards(ctx context.Context, p part, stream chunk.StreamID, visit func(source.Record) bool) (bool, error) {
	var records []source.Record
	var c chunkpb.Chunk
	begins := false
	err := r.scan(ctx, p, func(_ *object.Index, b *object.Block) bool { return b.MayHold(stream) }, func(record object.Record) error {
		if chunk.Decode(record.Value, &c) == nil && bytes.Equal(c.Stream, stream[:]) {
			records = append(records, p.record(record))
			begins = begins || c.Offset == c.Skipped
		}
		return nil
	})
	for _, record := range slices.Backward(records) {
		if err != nil || !visit(record) {
			return false, err
		}
	}
	return !begins, err
}

// objectBefore finds the last object that begins before an offset, unless objects are missing after it.
// It lists an earlier day if the object after that offset names one there.
func (r *Reader) objectBefore(ctx context.Context, id source.Partition, before int64) (o Object, found bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		objects := r.catalog.objects[id]
		i := slices.IndexFunc(objects, func(o Object) bool { return position(o.Name, o.End) >= before })
		if i < 0 {
			return o, false, nil
		}
		if position(objects[i].Name, objects[i].First) < before {
			return objects[i], true, nil
		}
		index, err := r.index(ctx, objects[i])
		if err != nil {
			return o, false, r.excuse(objects[i], err)
		}
		previous, ok := object.ParseKey(index.Previous)
		if ok && i > 0 && objects[i-1].Name == previous && !previous.SameLife(objects[i].Name) {
			return objects[i-1], true, nil
		}
		if !ok {
			return o, false, nil
		}
		if r.catalog.listed[previous.Folder()] {
			return o, false, r.reportMissing(ctx, previous)
		}
		if err := r.catalog.add(ctx, previous.Folder()); err != nil {
			return o, false, err
		}
	}
}

// reportMissing names an object that reading back has come to, unless it is there, has expired, or is a gap of the range itself.
func (r *Reader) reportMissing(ctx context.Context, n object.Name) error {
	gap := newGap(n, n.First, n.End, fmt.Sprintf("the object %s is missing. It lies before the range, but may have a file's header or the beginning of an event; restore it from a backup", r.archive.url(n)))
	gap.Earlier = true
	if r.catalog.covers(n) || slices.ContainsFunc(r.gaps, func(g *Gap) bool { return g.Partition == gap.Partition && g.End == gap.End }) {
		return nil
	}
	search, err := r.newGapSearch(ctx, r.selection)
	if err != nil || search.hasExpired(n) {
		return err
	}
	return r.report(gap)
}
