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
	// KnownOnly passes over every stream that has no state yet.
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
	return s.PastTo || s.Replay.Selection.Before(stream.ID, span.Offset, span.ReadTime)
}

// Start implements partition.Scope. It never begins inside a live document.
func (s *Scope) Start(ctx context.Context, stream *pipeline.Stream, c *chunkpb.Chunk) (regroup.Start, bool, error) {
	join := regroup.StartPolicy{Covered: func(offset uint64) (uint64, error) { return s.Covered(ctx, stream, offset) }}
	switch {
	case s.KnownOnly:
		return regroup.Start{}, false, nil
	case !regroup.MidFile(c):
	case !stream.Format.Adjacent():
		s.passOver(stream)
		return regroup.Start{}, false, nil
	case s.Replay.Prefix == "":
		// A fragment would become a document of its own among the live ones, so it is left out even where they have lost it.
		join.Fragment = regroup.DropFragment
	default:
		seam, err := s.seam(ctx, stream, c, join)
		return regroup.Start{Offset: seam, MidFile: true}, true, err
	}
	return join.Start(stream.Format, c)
}

func (s *Scope) passOver(stream *pipeline.Stream) {
	if _, known := s.passedOver.LoadOrStore(stream.ID, true); !known {
		s.Log.Warn("not replayed: its events are interleaved, and the range begins in its middle; begin earlier if Kafka allows", zap.Stringer("file", stream))
	}
}

// seam finds where the replay takes over from the live documents. It is stored
// before any document is written, so that a run after a crash finds the same.
func (s *Scope) seam(ctx context.Context, stream *pipeline.Stream, c *chunkpb.Chunk, join regroup.StartPolicy) (uint64, error) {
	stored, err := s.Store.Load(ctx, []string{s.Replay.seamKey(stream.ID)})
	if err != nil {
		return 0, err
	}
	if stored[0] != nil {
		return parseSeam(stored[0])
	}
	start, _, err := join.Start(stream.Format, c) // A join that keeps fragments finds a start in any chunk.
	if err != nil {
		return 0, err
	}
	// An agent that took UTF-16 for single bytes may have cut inside a character.
	seam := start.Offset + start.Offset%uint64(stream.Format.Charset.Unit())
	return seam, s.Store.Save(ctx, []state.Entry{s.Replay.Seam(stream.ID, seam)})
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
