// Package render turns regrouped spans into bulk operations. Every command
// that makes documents makes them here.
package pipeline

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// MaxOrigin bounds an encoded origin, which every document of its stream repeats.
const MaxOrigin = 64 << 10

// Stream is one stream under one origin and one set of rules. It does not change.
type Stream struct {
	ID      chunk.StreamID
	Origin  []byte
	Format  regroup.Format
	Schema  *route.Schema
	binding *Binding
}

// Bind picks the pipeline for a stream. origin is encoded, as in its chunks.
func Bind(rules *Set, id chunk.StreamID, origin []byte) (*Stream, error) {
	if len(origin) > MaxOrigin {
		return nil, fmt.Errorf("the chunk's host, path and labels take %d bytes and the limit is %d; shorten the agent's labels", len(origin), MaxOrigin)
	}
	s := &Stream{ID: id, Origin: bytes.Clone(origin), Schema: rules.Schema()}
	var decoded chunkpb.Origin
	if decoded.UnmarshalVTUnsafe(s.Origin) != nil {
		return nil, chunk.ErrForeign
	}
	var err error
	if s.Format.Charset, err = charset.Lookup(decoded.Encoding); err != nil {
		return nil, err
	}
	if s.binding, err = rules.Bind(id, &decoded); err != nil {
		return nil, err
	}
	s.Format.Rules = s.binding.Rules()
	return s, nil
}

// String names the stream's file for an operator.
func (s *Stream) String() string {
	var origin chunkpb.Origin
	_ = origin.UnmarshalVTUnsafe(s.Origin) // Bind has checked it
	return fmt.Sprintf("%s:%s (%s)", origin.Host, origin.Path, s.ID)
}

// routers are shared, since each keeps the memory of its last event, and a process may have hundreds of partitions.
var routers = sync.Pool{New: func() any { return NewRenderer() }}

// Route is Renderer.Parse for a caller that needs only the index.
func (s *Stream) Route(ctx context.Context, span *regroup.Span) (index string, err error) {
	r := routers.Get().(*Renderer)
	defer routers.Put(r)
	return r.Parse(ctx, s, span)
}

// Renderer holds the scratch space of one goroutine.
type Renderer struct {
	decoder regroup.Decoder
	event   *regroup.Event
	parser  *Parser
	address document.Address
}

// NewRenderer makes a Renderer.
func NewRenderer() *Renderer { return &Renderer{parser: NewParser()} }

// Parse runs a span through its pipeline and gives its index, or "" if it is
// blank or a rule drops it. It fails only when ctx ends.
func (r *Renderer) Parse(ctx context.Context, s *Stream, span *regroup.Span) (index string, err error) {
	if r.event = r.decoder.Decode(s.Format, span); r.event != nil {
		index, err = r.parser.Parse(ctx, s.binding, r.event)
	}
	r.address = document.Address{Index: index, Stream: s.ID, Offset: span.Offset, Version: span.Version()}
	return index, err
}

// Address is where the last parsed span belongs.
func (r *Renderer) Address() *document.Address { return &r.address }

// Blank says that the last parsed span held no event.
func (r *Renderer) Blank() bool { return r.event == nil }

// Event is the last parsed span as it was decoded, before any step and so before redaction.
func (r *Renderer) Event() *regroup.Event { return r.event }

// Text is the last parsed span, which must have an index, for a person to read. Only
// fields are redacted, so a pipeline that redacts gives its message, or else its document.
func (r *Renderer) Text(s *Stream) []byte {
	if !s.Format.HoldPartial {
		return r.event.Text
	}
	if message, has := r.parser.Event().Value(document.Message); has {
		return message
	}
	return r.parser.AppendDocument(nil)
}

// Parser has the last parsed span's fields.
func (r *Renderer) Parser() *Parser { return r.parser }
