package partition

import (
	"context"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// Scope says which bytes an owner indexes. It is all that sets a replay apart from a live indexer.
type Scope interface {
	// Origin gives the origin under which to index the chunk, or nil to pass over it.
	Origin(*chunkpb.Chunk) []byte
	// Start gives the place from which to index a stream that has no state, or false to be asked again at its next chunk.
	// past is for regroup.StartPolicy.
	Start(ctx context.Context, s *pipeline.Stream, c *chunkpb.Chunk, past func() (*regroup.Past, error)) (regroup.Start, bool, error)
	// LiveGroup names the group whose documents the indices hold, or is "" for the owner's own.
	LiveGroup() string
	// Gap hears that the stream's bytes between two offsets never arrived.
	Gap(ctx context.Context, s *pipeline.Stream, from, to uint64) error
	// Covered gives the end of the indexed document that the offset lies inside, or 0 for none.
	Covered(ctx context.Context, s *pipeline.Stream, offset uint64) (uint64, error)
	// Keeps says whether to index a span. It must give one answer for a span however that grows.
	Keeps(*pipeline.Stream, *regroup.Span) bool
}

// Coverage tells how far a stream is indexed.
type Coverage interface {
	Covered(ctx context.Context, schema *route.Schema, stream chunk.StreamID, offset uint64) (uint64, error)
}

// Everything is the scope of a live indexer.
type Everything struct {
	Indexed Coverage
	Metrics *Metrics
	Log     *zap.Logger
}

// Origin implements Scope.
func (Everything) Origin(c *chunkpb.Chunk) []byte {
	if c.Origin == nil {
		return []byte{}
	}
	return c.Origin
}

// Keeps implements Scope.
func (Everything) Keeps(*pipeline.Stream, *regroup.Span) bool { return true }

// LiveGroup implements Scope.
func (Everything) LiveGroup() string { return "" }

// Start implements Scope.
func (e Everything) Start(ctx context.Context, s *pipeline.Stream, c *chunkpb.Chunk, past func() (*regroup.Past, error)) (regroup.Start, bool, error) {
	covered := func(offset uint64) (uint64, error) { return e.Covered(ctx, s, offset) }
	start, found, err := regroup.StartPolicy{Covered: covered, Past: past, Fragment: regroup.ReportFragment}.Start(s.Format, c)
	if !found || !start.MidFile {
		return start, found, err
	}
	e.Metrics.metMidFile.Inc()
	const met = "met a file in its middle, as after an offset reset, lost state, 30 days of silence or missed retention"
	if start.Split {
		e.Metrics.splitEvents.Inc()
		e.Log.Warn(met+", and an event may be split or repeated there. If Kafka holds its beginning, "+replayAndPromote+" mend it",
			zap.Stringer("file", s), zap.Uint64("offset", start.Offset))
	} else {
		e.Log.Info(met, zap.Stringer("file", s), zap.Uint64("offset", start.Offset))
	}
	return start, true, nil
}

// Covered implements Scope.
func (e Everything) Covered(ctx context.Context, s *pipeline.Stream, offset uint64) (uint64, error) {
	return e.Indexed.Covered(ctx, s.Schema, s.ID, offset)
}

// Gap implements Scope.
func (e Everything) Gap(_ context.Context, s *pipeline.Stream, from, to uint64) error {
	e.Metrics.gapBytes.Add(float64(to - from))
	e.Log.Warn("bytes of a file never reached the indexer. Unless this log says that Kafka lost them, `edge-agent status` on the host gives the cause; "+
		"`edge-agent rewind` ships a file again",
		zap.Stringer("file", s), zap.Uint64("offset", from), zap.Uint64("bytes", to-from))
	return nil
}
