package archive

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/object"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// overrun is how long reading goes on past To, for the rest of the events that began before it.
const overrun = time.Hour

// bounds are a selection's times, in milliseconds since 1970. limit is to with the overrun.
type bounds struct{ from, to, limit int64 }

func boundsOf(s *source.Selection) bounds {
	b := bounds{max(0, s.From.UnixMilli()), math.MaxInt64, math.MaxInt64}
	if !s.To.IsZero() {
		b.to, b.limit = s.To.UnixMilli(), s.To.Add(overrun).UnixMilli()
	}
	return b
}

// touch says whether the selection meets the time between two whole seconds, as names have them.
func (b bounds) touch(earliest, latest int64) bool {
	return earliest*1000 < b.to && latest*1000+999 >= b.from
}

// Locate implements source.Reader. It lists the archive anew.
func (r *Reader) Locate(ctx context.Context, s *source.Selection) (source.Range, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	records := source.Range{From: source.Offsets{}, Ends: source.Offsets{}}
	gaps, err := r.survey(ctx, s)
	if err != nil {
		return records, err
	}
	r.selection = s
	r.gaps = gaps
	if earliest, _ := r.catalog.reach(); !s.From.IsZero() && s.From.Before(earliest) {
		records.Whole = earliest
	}
	for _, gap := range gaps {
		widen(&records, gap.Partition, gap.First, gap.End)
	}
	for _, id := range r.catalog.partitions() {
		for _, life := range r.catalog.lives(id) {
			if err := r.locate(ctx, life, &records); err != nil {
				return records, err
			}
		}
	}
	return records, r.learnCluster(ctx)
}

func widen(records *source.Range, id source.Partition, from, end int64) {
	if earlier, ok := records.From[id]; ok {
		from = min(from, earlier)
	}
	records.From[id], records.Ends[id] = from, max(end, records.Ends[id])
}

// learnCluster reads the index of the last object that is sound.
func (r *Reader) learnCluster(ctx context.Context) error {
	for _, id := range r.catalog.partitions() {
		objects := r.catalog.objects[id]
		if index, err := r.index(ctx, objects[len(objects)-1]); err == nil {
			r.cluster = index.Cluster
			break
		} else if !IsDamage(err) {
			return err
		}
	}
	return nil
}

// survey makes the catalog for a selection, and gives its gaps.
func (r *Reader) survey(ctx context.Context, s *source.Selection) ([]*Gap, error) {
	limit := s.To
	if !limit.IsZero() {
		limit = limit.Add(overrun)
	}
	c, err := r.archive.newCatalog(ctx, s.From, limit)
	if err != nil {
		return nil, fmt.Errorf("cannot read the archive %s: %w", r.archive, err)
	}
	r.catalog = c
	return r.findGaps(ctx, s)
}

// locate adds one life of a partition to the range. As in Kafka, that begins at the first record of From or later.
func (r *Reader) locate(ctx context.Context, objects []Object, records *source.Range) error {
	times := boundsOf(r.selection)
	first := slices.IndexFunc(objects, func(o Object) bool { return o.Latest*1000+999 >= times.from })
	if first < 0 {
		return nil
	}
	// The range goes on until a clock has passed the limit. That clock may be ahead, so later objects from near the selection count too.
	last, passed := -1, false
	for i := first; i < len(objects); i++ {
		o := objects[i]
		if o.Earliest*1000 < times.limit && (!passed || o.Earliest*1000 >= times.from-object.Day.Milliseconds()) && (last < 0 || o.End > objects[last].End) {
			last = i
		}
		passed = passed || o.Latest*1000 >= times.limit
	}
	if last < 0 {
		return nil
	}
	// The name's bounds stand in for those of a damaged object, so that Read comes to it and names it.
	from, err := r.firstOffset(ctx, objects[first], r.selection)
	if err != nil && !IsDamage(err) {
		return err
	}
	end, err := r.endOffset(ctx, objects[last], times)
	if err != nil && !IsDamage(err) {
		return err
	}
	if life := objects[0].Name; from < end {
		widen(records, life.ID(), position(life, from), position(life, end))
	}
	for _, o := range objects[first : last+1] {
		if s := r.selection; o.Ahead && !s.To.IsZero() && !s.EndsOnly && o.Earliest*1000 < times.to {
			if err := r.findAhead(ctx, o, s); err != nil && !IsDamage(err) {
				return err
			}
		}
	}
	return nil
}

func (r *Reader) firstOffset(ctx context.Context, o Object, s *source.Selection) (int64, error) {
	from := boundsOf(s).from
	if o.Earliest*1000 >= from {
		return o.First, nil
	}
	index, err := r.index(ctx, o)
	if err != nil {
		return o.First, err
	}
	i := slices.IndexFunc(index.Windows, func(w object.Window) bool { return w.Latest >= from })
	if i < 0 {
		return o.End, nil
	}
	w := index.Windows[i]
	if w.Earliest >= from {
		return w.First, nil
	}
	first := w.End
	for _, b := range w.Blocks {
		if !index.Selects(s, &b) {
			continue
		}
		facts, err := r.archive.fetcher(ctx, o, &r.fetched)(b.At, b.Facts.Size)
		if err != nil {
			return w.First, r.archive.blame(o, err)
		}
		times, err := object.Times(&b, facts)
		if err != nil {
			return w.First, err
		}
		for offset, shipped := range times {
			if shipped >= from {
				first = min(first, offset)
			}
		}
	}
	return first, nil
}

func (r *Reader) endOffset(ctx context.Context, o Object, times bounds) (int64, error) {
	if o.Latest*1000+999 < times.limit {
		return o.End, nil
	}
	index, err := r.index(ctx, o)
	if err != nil {
		return o.End, err
	}
	for _, w := range slices.Backward(index.Windows) {
		if w.Earliest < times.limit {
			return w.End, nil
		}
	}
	return o.First, nil
}

// findAhead adds to the selection the chunks that were shipped before To, and claim to have been read well after it.
func (r *Reader) findAhead(ctx context.Context, o Object, s *source.Selection) error {
	to := s.To.UnixMilli()
	var c chunkpb.Chunk
	return r.scan(ctx, part{Object: o, from: o.First, end: o.End}, selected(s), func(record object.Record) error {
		if chunk.Decode(record.Value, &c) == nil && record.Time < to && c.ReadTime >= max(to, record.Time+2*kafkaclient.Tolerance.Milliseconds()) {
			if s.Ahead == nil {
				s.Ahead = map[string]uint64{}
			}
			stream := chunk.StreamID(c.Stream).String()
			s.Ahead[stream] = max(s.Ahead[stream], c.Offset+uint64(len(c.Data)))
		}
		return nil
	})
}
