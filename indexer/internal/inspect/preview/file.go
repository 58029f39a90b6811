// Package preview runs a local file through the path that chunks take from Kafka.
package preview

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// File says how an agent would have shipped a file.
type File struct {
	Rules    *pipeline.Set
	Origin   *chunkpb.Origin
	ReadTime time.Time
}

// Read calls visit for each event, just after the renderer has parsed it. The
// end of the input ends its last line.
func (f File) Read(ctx context.Context, in io.Reader, visit func(*pipeline.Renderer) error) error {
	var regrouper regroup.Regrouper
	state, buffer := regroup.NewStream(0), make([]byte, chunk.MaxData)
	out := &sink{ctx: ctx, renderer: pipeline.NewRenderer(), visit: visit}
	for final := false; !final && out.err == nil && ctx.Err() == nil; {
		n, err := io.ReadFull(in, buffer)
		if final = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err != nil && !final {
			return err
		}
		if out.stream == nil {
			if out.stream, err = f.bind(buffer[:n]); err != nil {
				return err
			}
		}
		c := &chunkpb.Chunk{Offset: state.Next(), Data: buffer[:n], ReadTime: f.ReadTime.UnixMilli(), Final: final}
		regrouper.Feed(state, out.stream.Format, c, out)
	}
	return errors.Join(out.err, context.Cause(ctx))
}

func (f File) bind(head []byte) (*pipeline.Stream, error) {
	configured, err := charset.Lookup(f.Origin.Encoding)
	if err != nil {
		return nil, err
	}
	f.Origin.Encoding = configured.Resolve(head).Name()
	origin, err := f.Origin.MarshalVT()
	if err != nil {
		return nil, err
	}
	// The path names the stream, so that two previews of a file can be compared.
	id := sha256.Sum256([]byte(f.Origin.Path))
	return pipeline.Bind(f.Rules, chunk.StreamID(id[:len(chunk.StreamID{})]), origin)
}

// sink sees only closed documents, since nothing flushes open ones. So they have no place to leave.
type sink struct {
	ctx      context.Context
	stream   *pipeline.Stream
	renderer *pipeline.Renderer
	visit    func(*pipeline.Renderer) error
	err      error
}

func (*sink) Route(*regroup.Span) string { return "unwritten" }

func (*sink) Delete(string, uint64, uint64) {}

func (k *sink) Write(span *regroup.Span) {
	if k.err == nil {
		_, k.err = k.renderer.Parse(k.ctx, k.stream, span)
	}
	if k.err == nil && !k.renderer.Blank() {
		k.err = k.visit(k.renderer)
	}
}
