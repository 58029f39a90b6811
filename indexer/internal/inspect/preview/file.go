// Package preview tries rules on local files, which take the same path as chunks from Kafka. A [Report] tells
// a person what became of a [File], and a [Suite] compares sample logs with the documents expected of them.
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
	in = asRecords(in, f.Origin.Framing, f.ReadTime)
	renderer := pipeline.NewRenderer()
	feeder := regroup.Feeder[*pipeline.Stream]{
		Bind: func(id chunk.StreamID, origin []byte) (*pipeline.Stream, error) {
			return pipeline.Bind(f.Rules, id, origin)
		},
		Describe: func(s *pipeline.Stream) ([]byte, regroup.Format) { return s.Origin, s.Format },
		Write: func(s *pipeline.Stream, span *regroup.Span) error {
			if _, err := renderer.Parse(ctx, s, span); err != nil || renderer.Blank() {
				return err
			}
			return visit(renderer)
		},
	}
	// The path names the stream, so that two previews of a file can be compared.
	id := sha256.Sum256([]byte(f.Origin.Path))
	c := &chunkpb.Chunk{Stream: id[:len(chunk.StreamID{})], ReadTime: f.ReadTime.UnixMilli()}
	buffer := make([]byte, chunk.MaxData)
	var stream regroup.Input[*pipeline.Stream]
	for !c.Final && ctx.Err() == nil {
		n, err := io.ReadFull(in, buffer)
		c.Data = buffer[:n]
		c.Final = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !c.Final {
			return err
		}
		if c.Offset == 0 {
			c.Origin, err = f.encodeOrigin(c.Data)
			if err != nil {
				return err
			}
		}
		if _, err := feeder.Feed(ctx, &stream, c); err != nil {
			return err
		}
		c.Offset += uint64(n)
	}
	return context.Cause(ctx)
}

// encodeOrigin settles the encoding by the file's first bytes, as an agent does.
func (f File) encodeOrigin(head []byte) ([]byte, error) {
	configured, err := charset.Lookup(f.Origin.Encoding)
	if err != nil {
		return nil, err
	}
	if f.Origin.Framing == chunkpb.Framing_FRAMING_NONE {
		f.Origin.Encoding = configured.Resolve(head).Name()
	}
	return f.Origin.MarshalVT()
}
