package inspect

import (
	"context"
	"maps"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// An indexer closes a stream's last events at its final chunk, and writes them again if the successor adds to them.
// A reader gives each event once. So it holds a final chunk back until the successor has begun, or can no longer come.

// predecessorKey names the stream that a chunk may go on from. Its id is zero if there is none.
func predecessorKey(key streamKey, c *chunkpb.Chunk) streamKey {
	key.id = chunk.StreamID{}
	copy(key.id[:], c.Predecessor.GetStream())
	return key
}

// start is the feeder's Join.
func (g *reading) start(ctx context.Context, b Binding, c *chunkpb.Chunk) (regroup.Start, bool, error) {
	past := new(regroup.Past)
	if _, named := b.Format.Predecessor(c); named {
		key := predecessorKey(g.current.key, c)
		old := g.streams[key]
		if old == nil && !g.ends.Contains(key) || old != nil && old.State.Next() < c.Predecessor.End {
			past = nil
		}
		// An event from before the range may have passed through all that was read of the predecessor.
		if past == nil || old != nil && old.MayBeginInEvent() {
			g.current.Unread = &Unread{key.id, c.Predecessor.End}
		}
	}
	if back, can := g.Chunks.(source.BackReader); can && b.Format.ReadsBack(c) {
		past.Earlier = regroup.EarlierIn(ctx, back, g.partition, g.record, b.ID)
	}
	start, found, err := regroup.StartPolicy{Fragment: regroup.DropFragment, Past: func() (*regroup.Past, error) { return past, nil }}.Start(b.Format, c)
	// A header may lie any way back, and only the archive can read one file without all the others.
	if back, can := g.Chunks.(source.BackReader); can && found && err == nil && c.Offset > 0 && g.Range.Archive != nil {
		start.Header, err = b.Format.HeaderBefore(regroup.EarlierIn(ctx, back, g.partition, g.record, b.ID))
	}
	return start, found, err
}

// succeed lets a stream's first chunk take over the events that a rotation may have cut.
func (g *reading) succeed(ctx context.Context, s *Stream, c *chunkpb.Chunk) error {
	old := g.streams[predecessorKey(s.key, c)]
	if c.Predecessor == nil || old == nil || old == s {
		return nil
	}
	g.current, g.flushing = s, false
	if _, needed := g.feeder.Predecessor(c); !needed {
		return nil
	}
	took, err := g.feeder.Succeed(ctx, &s.Input, &old.Input, c, 0)
	if !took {
		return err
	}
	s.homes = append(slices.Clone(old.homes), old)
	old.homes = nil
	for _, home := range s.homes {
		home.carrier = s
	}
	return err
}

// closePredecessor follows a stream's first chunk, which has shown what becomes of the predecessor's last events.
func (g *reading) closePredecessor(ctx context.Context, key streamKey, c *chunkpb.Chunk) error {
	if c.Predecessor == nil {
		return nil
	}
	if old, held := g.held.Peek(predecessorKey(key, c)); held {
		return g.close(ctx, old)
	}
	return nil
}

// holdFinal notes a final chunk, which has been fed without its flag.
func (g *reading) holdFinal(ctx context.Context, s *Stream) error {
	if !s.State.HasOpen() {
		return g.close(ctx, s)
	}
	g.held.Add(s.key, s)
	if err := g.fed(s); err != nil || g.held.Len() <= endsKept {
		return err
	}
	_, oldest, _ := g.held.GetOldest()
	return g.close(ctx, oldest)
}

// close ends a stream whose final chunk has come.
func (g *reading) close(ctx context.Context, s *Stream) error {
	if err := g.feedFinal(ctx, s); err != nil {
		return err
	}
	g.forget(s, s.State.Next())
	return g.fed(s)
}

func (g *reading) feedFinal(ctx context.Context, s *Stream) error {
	g.current, g.flushing = s, false
	_, err := g.feeder.Feed(ctx, &s.Input, &chunkpb.Chunk{Stream: s.key.id[:], Origin: s.Binding.Origin, Offset: s.State.Next(), Final: true})
	return err
}

// finish gives the events that are open at the end of the records. A successor may add to them even after a final chunk.
func (g *reading) finish(ctx context.Context) error {
	streams := slices.SortedFunc(maps.Values(g.streams), func(a, b *Stream) int { return a.number - b.number })
	for _, s := range streams {
		for _, home := range append([]*Stream{s}, s.homes...) {
			home.lastOpen = home.Open()
		}
	}
	for _, s := range streams {
		if g.held.Contains(s.key) {
			if err := g.feedFinal(ctx, s); err != nil {
				return err
			}
		}
		if err := g.flush(s); err != nil {
			return err
		}
	}
	return nil
}

// fed tells the visitor of a stream, and of the earlier ones whose last events it has closed.
func (g *reading) fed(s *Stream) error {
	done := []*Stream{s}
	s.homes = slices.DeleteFunc(s.homes, func(home *Stream) bool {
		if !s.forgotten && len(home.appendCarried(nil)) > 0 {
			return false
		}
		done = append(done, home)
		return true
	})
	for _, stream := range done {
		if stream != s {
			stream.carrier = nil
		}
		stream.Ended = stream.forgotten && stream.carrier == nil
		if g.visitor.Fed == nil {
			continue
		}
		if err := g.visitor.Fed(stream); err != nil {
			return err
		}
	}
	return nil
}
