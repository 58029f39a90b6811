package queue

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// source is a configured source that is not a set of files.
type source struct {
	*settings.Source
	origin *chunkpb.Origin
	// reads stays the same when the source is renamed.
	reads string
	limit int64
}

func newSource(config *settings.Config, configured *settings.Source, shipper *ship.Shipper) *source {
	s := &source{Source: configured, origin: shipper.Source(configured.Name).Origin(), limit: int64(config.Limits.Spool)}
	encoding, _ := charset.Lookup(s.Encoding) // the config was validated
	s.origin.Encoding = encoding.Name()
	s.origin.Path = string(s.Kind())
	switch s.Kind() {
	case settings.KindJournal:
		s.origin.Framing = chunkpb.Framing_FRAMING_JOURNAL
		s.origin.Path = cmp.Or(s.Journal.Directory, s.origin.Path)
		s.reads = digest(s.origin.Path, slices.Sorted(slices.Values(s.Journal.Units)))
	case settings.KindSyslog:
		s.origin.Framing = chunkpb.Framing_FRAMING_SYSLOG
		s.reads = digest(s.origin.Path, s.Syslog.UDP, s.Syslog.TCP)
	default:
		s.origin.Path = settings.StdinPath
	}
	return s
}

func digest(values ...any) string {
	text, _ := json.Marshal(values) // strings and numbers always encode
	return fmt.Sprintf("%.12x", sha256.Sum256(text))
}

// intakeSettings changes when the intake has to be restarted.
func (s *source) intakeSettings() string { return digest(s.Name, s.Journal, s.Syslog, s.StartAt) }

// claims are the reasons for which a source takes over a queue, the strongest first. So a journal that is
// renamed, or has a unit added, goes on at its cursor.
var claims = []func(*source, *queue) bool{
	func(s *source, q *queue) bool { return s.Name == q.name && s.reads == q.reads() },
	func(s *source, q *queue) bool { return s.reads == q.reads() },
	func(s *source, q *queue) bool { return s.Name == q.name && s.origin.Path == q.origin().Path },
}

func (q *queue) reads() string {
	if q.source != nil {
		return q.source.reads
	}
	return q.last().Reads
}

// match gives each queue that one of the sources takes over. Each run on standard input is on its own.
func match(sources []*source, queues []*sender) map[*sender]*source {
	owners := map[*sender]*source{}
	sources = slices.Clone(sources)
	for _, claim := range claims {
		for _, q := range queues {
			q.mu.Lock()
			i := slices.IndexFunc(sources, func(s *source) bool { return owners[q] == nil && !s.Stdin && claim(s, q.queue) })
			q.mu.Unlock()
			if i >= 0 {
				owners[q] = sources[i]
				sources = slices.Delete(sources, i, i+1)
			}
		}
	}
	return owners
}

// bind has the queue follow a source, or with nil ship its backlog as it was last configured.
func (q *queue) bind(to *source) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.source = to
	q.share.Reserve(to != nil)
	if to == nil {
		if s := q.last(); s != nil {
			s.complete()
		}
		return
	}
	q.name = to.Name
	for _, s := range q.streams {
		s.follow(to)
	}
}

// follow sends what Kafka does not have yet under a source's name and to its topic. A stream that is
// complete keeps the rest of its origin, since it may have come to this host in a disk image.
func (s *stream) follow(source *source) {
	before := s.encode()
	origin := proto.CloneOf(s.origin)
	if s.isOpen() {
		origin = proto.CloneOf(source.origin)
	}
	origin.Source = source.Name
	s.setOrigin(origin)
	s.Reads = source.reads
	if s.Topic != source.Topic {
		s.Topic = source.Topic
		s.Partition = ship.NoPartition
		s.Predecessor = nil
		s.placed = false
	}
	if !bytes.Equal(before, s.encode()) {
		s.changed(toSync)
	}
}
