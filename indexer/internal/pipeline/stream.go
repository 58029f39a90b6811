package pipeline

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/envelope"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// maxOrigin bounds an encoded origin, which every document of its stream repeats.
const maxOrigin = 64 << 10

// Stream is one stream with its pipeline, and with what all of its documents have in common. It does not change.
type Stream struct {
	ID chunk.StreamID
	// Origin is encoded, as in the stream's chunks.
	Origin []byte
	Format regroup.Format
	Schema *route.Schema
	Author route.Author

	*pipeline
	file *route.File
	zone *time.Location
	// catalog is the pipeline's, or has the envelope's fields too. envelope is nil for a file.
	catalog  *document.Catalog
	envelope envelope.Envelope
	relayed  bool
	originFields
}

// Bind picks the first pipeline that matches a stream. origin is encoded, as in its chunks.
func Bind(rules *Set, id chunk.StreamID, origin []byte) (*Stream, error) {
	if len(origin) > maxOrigin {
		return nil, fmt.Errorf("the chunk's host, path and labels take %d bytes and the limit is %d; shorten the agent's labels", len(origin), maxOrigin)
	}
	origin = bytes.Clone(origin) // The decoded strings point into it.
	var o chunkpb.Origin
	if o.UnmarshalVTUnsafe(origin) != nil {
		return nil, chunk.ErrForeign
	}
	encoding, err := charset.Lookup(o.Encoding)
	if err != nil {
		return nil, err
	}
	p := rules.pipelineFor(&o)
	s := &Stream{
		ID: id, Origin: origin, Schema: rules.Schema(), pipeline: p,
		Format: regroup.Format{Charset: encoding, Rules: new(p.regrouping)},
		Author: route.Author{Pipeline: p.place, Source: o.Source},
		file:   &route.File{Stream: id.String(), Host: o.Host, Path: o.Path},
		zone:   timestamp.Zone(o.Timezone), catalog: p.fields.Catalog,
	}
	path := []byte(o.Path)
	if p.container != nil {
		s.editable = p.container.paths.constants(path)
		s.Format.Container = p.container.always || len(s.editable) > 0
	}
	s.editable = append(s.editable, p.paths.constants(path)...)
	s.addOrigin(p.fields.Catalog, id, &o)
	if p.correlator != nil {
		s.Format.Correlation = p.correlator.bind(s)
	}
	s.Format.Rotation = p.rotation()
	s.Format.Keeps = func(first *regroup.Event) bool { return new(stepRunner).keeps(s, first) }
	if o.Framing != chunkpb.Framing_FRAMING_NONE {
		return s, s.bindEnvelope(&o)
	}
	return s, nil
}

// Number is the place of the stream's pipeline in the config, from 1, or 0 if none matched.
func (s *Stream) Number() int { return s.number }

// String names the stream's file for an operator.
func (s *Stream) String() string { return fmt.Sprintf("%s:%s (%s)", s.file.Host, s.file.Path, s.ID) }

// renderers are shared, since each keeps the memory of its last event, and a process may have hundreds of partitions.
var renderers = sync.Pool{New: func() any { return NewRenderer() }}

// Route is Renderer.Parse for a caller that needs only the index.
func (s *Stream) Route(ctx context.Context, span *regroup.Span) (index string, err error) {
	r := renderers.Get().(*Renderer)
	defer renderers.Put(r)
	return r.Parse(ctx, s, span)
}
