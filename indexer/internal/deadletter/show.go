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
func (b *Queue) Show(ctx context.Context, w io.Writer, rules *pipeline.Set) error {
	out, renderer := bufio.NewWriter(w), pipeline.NewRenderer()
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	err := b.each(ctx, func(l *Letter) error {
		s := shown{ID: l.Place.String(), Time: l.Time.UTC(), Reason: l.Reason, Topic: l.Topic, Partition: l.Partition}
		switch record := l.GetRecord(); {
		case l.document() != nil:
			if err := s.addDocument(ctx, l.document(), rules, renderer); err != nil {
				return err
			}
		case record != nil:
			s.Kind, s.Offset, s.Bytes, s.Key, s.Value = "record", &l.Offset, len(record.Value), record.Key, record.Value
		case l.GetBatch() != nil:
			s.Kind, s.Offset, s.Bytes, s.Value = "batch", &l.Offset, len(l.GetBatch()), l.GetBatch()
		}
		if rules.Redacts() { // bytes that cannot be read cannot be redacted
			s.Key, s.Value = nil, nil
		}
		return lines.Encode(s)
	})
	return cmp.Or(out.Flush(), err)
}

func (s *shown) addDocument(ctx context.Context, d *statepb.Document, rules *pipeline.Set, renderer *pipeline.Renderer) error {
	span := regroup.SpanOf(d.Span)
	address := document.Address{Stream: chunk.StreamID(d.Stream), Offset: span.Offset}
	if s.Kind, s.DocumentID, s.RefusedBy = "document", string(address.AppendID(nil)), d.Index; d.Delete {
		s.Kind = "delete"
	}
	bound, unreadable := pipeline.Bind(rules, address.Stream, d.Origin)
	if unreadable != nil {
		s.Reason += "; and today " + unreadable.Error()
		return nil
	}
	index, err := renderer.Parse(ctx, bound, &span)
	if s.File, s.Index = bound.String(), index; index != "" {
		s.Document = renderer.Parser().AppendDocument(nil)
	}
	return err
}
