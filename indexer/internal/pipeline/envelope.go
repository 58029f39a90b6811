package pipeline

import (
	"fmt"
	"slices"
	"sync"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/envelope"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// recordRules is what a pipeline needs for streams of journal entries and of syslog messages.
type recordRules struct {
	// impliedStarts says that the steps decide where events begin, and not a multiline key.
	impliedStarts bool
	// envelopes are made when first needed, which is after the pipeline's catalog is complete.
	envelopes func() *envelope.Set
}

func compileRecordRules(c *Config, fields *step.Fields) *recordRules {
	fields.Offer(envelope.FieldNames()...)
	return &recordRules{c.Multiline == nil, sync.OnceValue(func() *envelope.Set { return envelope.NewSet(fields.Catalog) })}
}

// bindEnvelope makes a stream that has been bound as a file one of records.
func (s *Stream) bindEnvelope(o *chunkpb.Origin) error {
	envelopes := s.records.envelopes()
	s.catalog = envelopes.Catalog
	switch o.Framing { //nolint:exhaustive // A stream with no framing has no envelope.
	case chunkpb.Framing_FRAMING_JOURNAL:
		s.envelope = envelopes.Journal
	case chunkpb.Framing_FRAMING_SYSLOG:
		s.envelope = envelopes.Syslog
		s.makeHostRelay(o, envelopes)
	default:
		return fmt.Errorf("the chunk has the framing %d, which this release does not know; upgrade the indexers", o.Framing)
	}
	// An encoding applies to the text inside the records, and only if it leaves ASCII as it is.
	encoding, _ := charset.Split(o.Encoding)
	s.Format.Charset, _ = charset.Lookup(encoding) // Bind has checked it.
	if s.Format.Charset.Unit() > 1 {
		s.Format.Charset, _ = charset.Lookup("utf-8")
	}
	s.Format.Envelope = s.envelope
	s.Format.Container = false
	s.Format.IsHeader, s.Format.Rotation = nil, nil
	if s.records.impliedStarts && s.Format.Starts != nil {
		s.Format.Starts = s.steps.StartsEntry
	}
	return nil
}

// makeHostRelay leaves the host's fields to each message's sender, and describes the agent's host beside them.
func (s *Stream) makeHostRelay(o *chunkpb.Origin, envelopes *envelope.Set) {
	s.relayed = true
	isHost := func(c constant) bool { return c.field == document.Host || s.catalog.Parent(c.field) == document.Host }
	s.encoded = slices.DeleteFunc(s.encoded, isHost)
	s.readable = slices.DeleteFunc(s.readable, isHost)
	s.editable = append(s.editable, constant{envelopes.RelayName, document.Text, []byte(o.Host)})
	if len(o.Ips) > 0 {
		s.editable = append(s.editable, constant{envelopes.RelayIP, document.Text, []byte(o.Ips[0])})
	}
}

// Host is that of the stream's agent.
func (s *Stream) Host() string { return s.file.Host }

// HostOf names a span's host for a person. That is a syslog message's sender, by its address if its name may be redacted.
func (s *Stream) HostOf(span *regroup.Span) string {
	if !s.relayed {
		return s.file.Host
	}
	name, address := envelope.Sender(span.Raw)
	if s.steps.Redacts() {
		return string(address)
	}
	return string(name)
}

// SentBy says whether a syslog message comes from a chosen host: its agent's, or its sender by name or address.
// It is true of any other span, since other streams are chosen whole.
func (s *Stream) SentBy(span *regroup.Span, chosen func(host string) bool) bool {
	if !s.relayed || chosen(s.file.Host) {
		return true
	}
	name, address := envelope.Sender(span.Raw)
	return chosen(string(name)) || chosen(string(address))
}
