package replay

import (
	"context"
	"strconv"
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
	// KnownOnly takes up no stream that has no state yet, and PastTo goes on past the selection's end.
	KnownOnly, PastTo bool

	passedOver sync.Map // of chunk.StreamID
}

// Origin implements partition.Scope.
func (s *Scope) Origin(c *chunkpb.Chunk) []byte { return s.Replay.Selection.Origin(c) }

// Keeps implements partition.Scope.
func (s *Scope) Keeps(stream *pipeline.Stream, span *regroup.Span) bool {
	return s.PastTo || s.Replay.Selection.Before(stream.ID, span.Offset, span.ReadTime)
}

// Start implements partition.Scope. It never begins inside a live document.
func (s *Scope) Start(ctx context.Context, stream *pipeline.Stream, c *chunkpb.Chunk) (uint64, bool, error) {
	switch {
	case s.KnownOnly:
		return 0, false, nil
	case c.Offset == c.Skipped:
		return c.Offset, true, nil
	case !stream.Format.Adjacent():
		s.passOver(stream)
		return 0, false, nil
	case s.Replay.Prefix == "":
		return s.firstEvent(ctx, stream, c)
	}
	seam, err := s.seam(ctx, stream, c.Offset)
	return seam, true, err
}

func (s *Scope) passOver(stream *pipeline.Stream) {
	if _, known := s.passedOver.LoadOrStore(stream.ID, true); !known {
		s.Log.Warn("not replayed: its events are interleaved, and the range begins in its middle; begin earlier if Kafka allows", zap.Stringer("file", stream))
	}
}

// firstEvent leaves out the rest of an event that began before the range, even where the index has lost it.
func (s *Scope) firstEvent(ctx context.Context, stream *pipeline.Stream, c *chunkpb.Chunk) (uint64, bool, error) {
	end, err := s.Covered(ctx, stream, c.Offset-1)
	start := max(end, c.Offset)
	if err != nil || start > c.Offset+uint64(len(c.Data)) {
		return 0, false, err
	}
	skip, found := regroup.FirstEvent(stream.Format, c.Data[start-c.Offset:], end > 0)
	return start + uint64(skip), found, nil
}

// seam is stored before any document is written, so that a run after a crash finds the same.
func (s *Scope) seam(ctx context.Context, stream *pipeline.Stream, offset uint64) (uint64, error) {
	stored, err := Ledger{Store: s.Store}.load(ctx, s.Replay.Seam(stream.ID, 0).Key)
	if err != nil {
		return 0, err
	}
	if stored != nil {
		return strconv.ParseUint(string(stored), 10, 64)
	}
	end, err := s.Covered(ctx, stream, offset)
	if err != nil {
		return 0, err
	}
	seam := max(end, offset)
	seam += seam % uint64(stream.Format.Charset.Unit()) // an agent that took UTF-16 for bytes cut inside characters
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
