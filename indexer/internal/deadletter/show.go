package deadletter

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// shown is a letter as Show prints it.
type shown struct {
	ID        string    `json:"id"`
	Time      time.Time `json:"time"`
	Reason    string    `json:"reason"`
	Kind      string    `json:"kind,omitempty"`
	Topic     string    `json:"topic,omitempty"`
	Partition int32     `json:"partition"`

	// Of a record or a batch.
	Offset *int64 `json:"offset,omitempty"`
	Bytes  int    `json:"bytes,omitempty"`
	Key    []byte `json:"key,omitempty"`
	Value  []byte `json:"value,omitempty"`

	// Of a document or a delete.
	File       string          `json:"file,omitempty"`
	DocumentID string          `json:"document_id,omitempty"`
	RefusedBy  string          `json:"refused_by,omitempty"`
	Index      string          `json:"index,omitempty"`
	Document   json.RawMessage `json:"document,omitempty"`
}

// Show prints each letter as a line of JSON, with its document as the rules make it today.
func (q *Queue) Show(ctx context.Context, w io.Writer, rules *pipeline.Set) error {
	out := bufio.NewWriter(w)
	renderer := pipeline.NewRenderer()
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	err := q.each(ctx, func(l *Letter) error {
		s := shown{ID: l.Place.String(), Time: l.Time.UTC(), Reason: l.Reason, Topic: l.Topic, Partition: l.Partition}
		switch record := l.GetRecord(); {
		case l.document() != nil:
			if err := s.addDocument(ctx, l.document(), rules, renderer); err != nil {
				return err
			}
		case record != nil:
			s.addBytes("record", l.Offset, record.Key, record.Value)
		case l.GetBatch() != nil:
			s.addBytes("batch", l.Offset, nil, l.GetBatch())
		}
		if rules.Redacts() { // Bytes that cannot be read cannot be redacted.
			s.Key, s.Value = nil, nil
		}
		return lines.Encode(s)
	})
	return cmp.Or(out.Flush(), err)
}

func (s *shown) addBytes(kind string, offset int64, key, value []byte) {
	s.Kind = kind
	s.Offset = &offset
	s.Bytes = len(value)
	s.Key, s.Value = key, value
}

func (s *shown) addDocument(ctx context.Context, d *statepb.Document, rules *pipeline.Set, renderer *pipeline.Renderer) error {
	span := regroup.SpanOf(d.Span)
	address := document.Address{Stream: chunk.StreamID(d.Stream), Offset: span.Offset}
	s.DocumentID = string(address.AppendID(nil))
	s.RefusedBy = d.Index
	s.Kind = "document"
	if d.Delete {
		s.Kind = "delete"
	}
	bound, unreadable := pipeline.Bind(rules.OnTopic(s.Topic), address.Stream, d.Origin)
	if unreadable != nil {
		s.Reason += "; and today " + unreadable.Error()
		return nil
	}
	index, err := renderer.Parse(ctx, bound, &span)
	s.File = bound.String()
	s.Index = index
	if index != "" {
		s.Document = renderer.AppendDocument(nil)
	}
	return err
}
