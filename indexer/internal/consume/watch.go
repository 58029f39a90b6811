package consume

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/offsets"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

const (
	watchInterval     = 3 * time.Second
	onceWatchInterval = 100 * time.Millisecond
)

// watch looks for what fetching does not show: changed topics, lag while
// fetching is paused, and under Once the progress of the other members.
// A failed look is simply made again.
func (s *session) watch(ctx context.Context) {
	interval := watchInterval
	if s.Once {
		interval = onceWatchInterval
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for looked := time.Now(); ctx.Err() == nil; {
		if s.Once {
			s.lookAtGroup(ctx)
		}
		if time.Since(looked) >= watchInterval/2 {
			s.lookAtTopics(ctx)
			s.lookAtLag(ctx)
			looked = time.Now()
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

func (s *session) lookAtTopics(ctx context.Context) {
	topics, err := s.admin.ListTopics(ctx, s.Topics...)
	if err != nil {
		return
	}
	for name, now := range topics {
		if errors.Is(now.Err, kerr.UnknownTopicOrPartition) || (now.Err == nil && now.ID != s.topics[name].ID) {
			s.end(errRecreated)
		} else if leader, _, _ := s.client.PartitionLeader(name, int32(len(now.Partitions))-1); leader < 0 {
			s.client.ForceMetadataRefresh() // partitions were added
		}
	}
}

func (s *session) lookAtLag(ctx context.Context) {
	ends, err := offsets.Listed(s.admin.ListEndOffsets(ctx, s.Topics...))
	if err != nil {
		return
	}
	starts, err := offsets.Listed(s.admin.ListStartOffsets(ctx, s.Topics...))
	if err != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for place, w := range s.workers {
		lag := max(0, ends[place]-max(starts[place], w.position.Load()))
		s.lag.WithLabelValues(place.Topic, fmt.Sprint(place.Number)).Set(float64(lag))
	}
}

// lookAtGroup ends the session once every partition is committed to its end.
func (s *session) lookAtGroup(ctx context.Context) {
	starts, err := offsets.Listed(s.admin.ListStartOffsets(ctx, s.Topics...))
	if err != nil {
		return
	}
	commits, err := offsets.Commits(ctx, s.admin, s.Group, s.topics)
	if err != nil {
		return
	}
	caughtUp, left := true, int64(0)
	for place, end := range s.ends {
		position := max(starts[place], s.From[place], commits[place].Offset)
		caughtUp = caughtUp && position >= end
		left += max(0, end-max(position, commits[place].Until))
	}
	if s.left.Swap(left) != left {
		s.progress.Add(1)
	}
	if !caughtUp {
		return
	}
	for place, end := range s.ends {
		// Retention took all that was left, so no record will show the worker its loss.
		if commit := commits[place]; commit.Generation != "" && commit.Offset < end {
			s.reportMissed(place, commit.Offset, end)
		}
	}
	s.end(errCaughtUp)
}

func (s *session) reportMissed(place partition.ID, from, to int64) {
	s.missed.Add(float64(to - from))
	s.log.Error("Kafka's retention removed records before they were indexed; resuming at the earliest that is left. Raise the topic's retention, and see `edge-agent rewind`",
		zap.Stringer("partition", place), zap.Int64("missed", to-from), zap.Int64("from_offset", from))
}

// endOf gives the offset at which to stop reading.
func (s *session) endOf(place partition.ID) int64 {
	if !s.Once {
		return math.MaxInt64
	}
	return s.ends[place] // 0 for one added since the start
}

// retry names a fault only if it lasts, since elections and rebalances fail a few tries by design.
func (s *session) retry(ctx context.Context, subject string, try func() error) error {
	for attempt := range 6 {
		if try() == nil {
			return nil
		}
		if err := outage.Backoff(ctx, attempt); err != nil {
			return err
		}
	}
	return s.outages.Retry(ctx, subject, try)
}
