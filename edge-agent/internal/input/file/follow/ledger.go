package follow

import (
	"iter"

	"github.com/tailrace-logs/tailrace/proto/checkpointpb"
)

// saveLevel is how much of a stream's stored record is outdated.
type saveLevel uint8

const (
	saveProgress saveLevel = iota + 1
	saveAll
	saveNothing // it is forgotten
)

// ledger knows which streams have changed, and gives their records to the checkpoint store.
type ledger struct {
	catalog *catalog
	unsaved []*stream
	encoder encoder
}

// restorer puts stored streams into the catalog. With renew they go on under new ids.
func (l *ledger) restorer(renew bool) func(*checkpointpb.Record) bool {
	return func(stored *checkpointpb.Record) bool {
		if stored.Stream.File == nil {
			return false
		}
		s := &stream{record: decodeRecord(stored)}
		if renew {
			s.renew() // an unterminated line that Kafka has is sent again only if it grows
		}
		if s.Departed {
			l.catalog.departed = append(l.catalog.departed, s)
		} else {
			l.catalog.add(s)
		}
		return true
	}
}

func (l *ledger) changed(s *stream, level saveLevel) {
	forgotten := level != saveNothing && !l.catalog.has(s) && !s.Departed
	if s.phase == admitting || forgotten {
		return
	}
	if s.save == 0 {
		l.unsaved = append(l.unsaved, s)
	}
	s.save = max(s.save, level)
}

// Changes implements checkpoint.Input.
func (l *ledger) Changes() iter.Seq[*checkpointpb.Record] {
	return func(yield func(*checkpointpb.Record) bool) {
		for len(l.unsaved) > 0 {
			s := l.unsaved[0]
			l.unsaved = l.unsaved[1:]
			level := s.save
			s.save = 0
			if !yield(l.encoder.encode(&s.record, level)) {
				return
			}
		}
		l.unsaved = nil
	}
}

// Records implements checkpoint.Input.
func (l *ledger) Records() iter.Seq[*checkpointpb.Record] {
	return func(yield func(*checkpointpb.Record) bool) {
		for _, s := range l.catalog.byKey {
			if s.phase != admitting && !yield(l.encoder.encode(&s.record, saveAll)) {
				return
			}
		}
		for _, s := range l.catalog.departed {
			if !yield(l.encoder.encode(&s.record, saveAll)) {
				return
			}
		}
	}
}

// Len implements checkpoint.Input.
func (l *ledger) Len() int { return len(l.catalog.byKey) + len(l.catalog.departed) }
