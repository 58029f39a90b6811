package replay

import (
	"context"
	"sync"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// Scope implements partition.Scope for a replay.
type Scope struct {
	Replay  *Replay
	Store   state.Store
	Indexed partition.Coverage
	// Live has the prefixes of the live indices.
	Live *route.Schema
	Log  *zap.Logger
	// KnownOnly passes over every stream that has no state yet, unless it may go on with the events of one that has.
	KnownOnly bool
	// PastTo also keeps the events after the selection's end.
	PastTo bool

	// passedOver holds the ids of the streams that have been warned of.
	passedOver sync.Map
}

// Origin implements partition.Scope.
func (s *Scope) Origin(c *chunkpb.Chunk) []byte { return s.Replay.Selection.Origin(c) }

// Keeps implements partition.Scope.
func (s *Scope) Keeps(stream *pipeline.Stream, span *regroup.Span) bool {
	chosen := &s.Replay.Selection
	return (s.PastTo || chosen.Before(stream.ID, span.Offset, span.ReadTime)) && stream.SentBy(span, chosen.SelectsHost)
}

// LiveGroup implements partition.Scope.
func (s *Scope) LiveGroup() string { return s.Replay.Live }

// Start implements partition.Scope. It never begins inside a live document.
func (s *Scope) Start(ctx context.Context, stream *pipeline.Stream, c *chunkpb.Chunk, past func() (*regroup.Past, error)) (regroup.Start, bool, error) {
	join := regroup.StartPolicy{Past: past, Covered: func(offset uint64) (uint64, error) { return s.Covered(ctx, stream, offset) }}
	if s.Replay.Prefix == "" {
		// A fragment would become a document of its own among the live ones, so it is left out even where they have lost it.
		join.Fragment = regroup.DropFragment
	}
	switch {
	case s.KnownOnly:
		return s.startLate(ctx, stream, c, past)
	case !stream.Format.Adjacent():
		return s.startInterleaved(ctx, stream, c, join)
	}
	start, found, err := join.Start(stream.Format, c)
	if err == nil && start.MidFile && s.Replay.Prefix != "" {
		// An agent that took UTF-16 for single bytes may have cut inside a character.
		start.Offset, err = s.seam(ctx, stream, start.Offset+start.Offset%uint64(stream.Format.Charset.Unit()))
	}
	return start, found, err
}

// startLate takes only the successor of a replayed stream, or the replay would lack the rest of an event that
// a rotation has cut. Its live documents may have been copied by now, which a stored seam of 0 tells the promote.
func (s *Scope) startLate(ctx context.Context, stream *pipeline.Stream, c *chunkpb.Chunk, past func() (*regroup.Past, error)) (regroup.Start, bool, error) {
	if _, named := stream.Format.Predecessor(c); !named {
		return regroup.Start{}, false, nil
	}
	if found, err := past(); found == nil || !found.Continued {
		return regroup.Start{}, false, err
	}
	return regroup.Start{}, true, s.Store.Save(ctx, []state.Entry{s.Replay.Seam(stream.ID, 0)})
}

// startInterleaved takes the events that begin from the chunk on, and a stream with correlated groups whole or not at all. With a prefix
// it takes a stream whose first lines have gone to an earlier file's event, and leaves it to the promote to keep that stream's live documents.
func (s *Scope) startInterleaved(ctx context.Context, stream *pipeline.Stream, c *chunkpb.Chunk, join regroup.StartPolicy) (start regroup.Start, found bool, err error) {
	found = !regroup.MidFile(c) || stream.Format.ReadsBack(c)
	if found && s.Replay.Prefix == "" {
		indexed, err := join.Past()
		if err != nil {
			return start, false, err
		}
		found = indexed.Resume() <= c.Offset
	}
	if !found {
		s.passOver(stream)
		return start, false, nil
	}
	start.Offset = c.Offset
	if regroup.MidFile(c) {
		join.Thorough = true
		start, _, err = join.Start(stream.Format, c)
	}
	switch {
	case err != nil || s.Replay.Prefix == "":
	case !s.Replay.Selection.SelectsHost(stream.Host()): // Only some of its senders' events are replayed.
		err = s.Store.Save(ctx, []state.Entry{s.Replay.Seam(stream.ID, Left)})
	case start.Split:
		err = s.KeepLive(ctx, stream)
	case start.MidFile:
		start.Offset, err = s.seam(ctx, stream, start.Offset)
	}
	return start, true, err
}

// KeepLive is partition.Shared.KeepLive.
func (s *Scope) KeepLive(ctx context.Context, stream *pipeline.Stream) error {
	if _, known := s.passedOver.LoadOrStore(stream.ID, true); !known {
		s.Log.Warn("the range begins inside an event, and it is not sure which lines its live document has; a promote will keep the file's live documents. "+
			"To replace them, let the live indexers catch up, and replay with another --from", zap.Stringer("file", stream))
	}
	return s.Store.Save(ctx, []state.Entry{s.Replay.Seam(stream.ID, Left)})
}

func (s *Scope) passOver(stream *pipeline.Stream) {
	if _, known := s.passedOver.LoadOrStore(stream.ID, true); !known {
		s.Log.Warn("not replayed: its events are interleaved, and the range begins in its middle; begin earlier if Kafka allows", zap.Stringer("file", stream))
	}
}

// seam gives where the replay takes over from the live documents: at the offset found, unless one is stored.
// It is stored before any document is written, so that a run after a crash finds the same.
func (s *Scope) seam(ctx context.Context, stream *pipeline.Stream, found uint64) (uint64, error) {
	stored, err := s.Store.Load(ctx, []string{s.Replay.seamKey(stream.ID)})
	if err != nil {
		return 0, err
	}
	if stored[0] != nil {
		return parseSeam(stored[0])
	}
	return found, s.Store.Save(ctx, []state.Entry{s.Replay.Seam(stream.ID, found)})
}

// Covered implements partition.Scope.
func (s *Scope) Covered(ctx context.Context, stream *pipeline.Stream, offset uint64) (uint64, error) {
	return s.Indexed.Covered(ctx, s.Live, stream.ID, offset)
}

// Gap implements partition.Scope. The live indices may have the bytes that Kafka no longer has.
func (s *Scope) Gap(ctx context.Context, stream *pipeline.Stream, from, to uint64) error {
	s.Log.Warn("bytes of a file are not in Kafka; a promote will keep its live documents",
		zap.Stringer("file", stream), zap.Uint64("offset", from), zap.Uint64("bytes", to-from))
	return s.Store.Save(ctx, []state.Entry{s.Replay.Seam(stream.ID, Left)})
}
