package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deadletter"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
)

const (
	// cacheFor is how long visitors are given the same answer.
	cacheFor = 10 * time.Second
	// Only the newest dead letters are read, since that topic may be of any size.
	recentLetters, maxKinds = 1000, 20
)

// Storage reports the sizes of the indices and the recent dead letters. It asks the servers only while someone has the page open.
type Storage struct {
	// Indices is nil for an output that has none.
	Indices         func(context.Context) ([]output.IndexSize, error)
	DeadLetterTopic string

	mu          sync.Mutex
	last        storageUsage
	lastAt      time.Time
	lettersUpTo source.Offsets
}

type storageUsage struct {
	Indices      []output.IndexSize `json:"indices"`
	IndicesFault string             `json:"indices_fault,omitempty"`
	Letters      []deadletter.Kind  `json:"dead_letters"`
	LettersFault string             `json:"dead_letters_fault,omitempty"`
	// MoreLetters says that older letters or rarer reasons are left out.
	MoreLetters bool `json:"more_dead_letters"`
}

// shown keeps only the kind of each dead letter's reason for a visitor who may not read log text, since the engine's words can quote a value.
func (u storageUsage) shown(withLogText bool) storageUsage {
	if !withLogText {
		u.Letters = slices.Clone(u.Letters)
		for i := range u.Letters {
			u.Letters[i].Reason, _, _ = strings.Cut(u.Letters[i].Reason, ": ")
		}
	}
	return u
}

// usage takes no context: its answer is for every visitor, so one who leaves must not cancel it.
func (s *Storage) usage(hosts *Fleet) storageUsage {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.lastAt) < cacheFor {
		return s.last
	}
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	var both sync.WaitGroup
	both.Go(func() { s.last.IndicesFault = faultText(s.listIndices(ctx)) })
	s.last.LettersFault = faultText(hosts.kafkaFault(s.countDeadLetters(ctx, hosts)))
	both.Wait()
	s.lastAt = time.Now()
	return s.last
}

func (s *Storage) listIndices(ctx context.Context) error {
	if s.Indices == nil {
		return nil
	}
	indices, err := s.Indices(ctx)
	if err != nil { // The last list stays.
		return plainTimeout("Elasticsearch", cmp.Or(ctx.Err(), err))
	}
	s.last.Indices = indices
	return nil
}

func (s *Storage) countDeadLetters(ctx context.Context, hosts *Fleet) error {
	from, ends, err := kafka.Extent(ctx, hosts.Admin, s.DeadLetterTopic)
	if err != nil || maps.Equal(ends, s.lettersUpTo) {
		return err
	}
	more := false
	for id, start := range from {
		from[id] = max(start, ends[id]-recentLetters)
		more = more || from[id] > start
	}
	kinds, err := deadletter.Kinds(ctx, kafka.Browser{Connection: hosts.Connection, Outages: hosts.Outages, From: from, Ends: ends})
	if err != nil {
		return err
	}
	s.lettersUpTo = ends
	s.last.MoreLetters = more || len(kinds) > maxKinds
	s.last.Letters = nil
	for _, kind := range kinds[:min(len(kinds), maxKinds)] {
		kind.Reason = heartbeat.Clip(kind.Reason)
		s.last.Letters = append(s.last.Letters, kind)
	}
	return nil
}

func faultText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
