package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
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
			s.end(errTopicChanged)
		} else if leader, _, _ := s.client.PartitionLeader(name, int32(len(now.Partitions))-1); leader < 0 {
			s.client.ForceMetadataRefresh() // partitions were added
		}
	}
}

// look is a worker's position and its partition's leader epoch at one time.
type look struct {
	position int64
	epoch    int32
}

// lookAtLag also tells a worker of what no record would if none came: a new leader, or a log that no longer holds
// its position. The latter waits for a second look, by when any records that were on their way have moved the position.
func (s *session) lookAtLag(ctx context.Context) {
	// A partition that has no leader is left out, and the others are listed.
	ends, _ := s.admin.ListEndOffsets(ctx, s.Topics...)
	starts, _ := s.admin.ListStartOffsets(ctx, s.Topics...)
	s.mu.Lock()
	defer s.mu.Unlock()
	for place, w := range s.workers {
		start, hasStart := starts.Lookup(place.Topic, place.Number)
		end, hasEnd := ends.Lookup(place.Topic, place.Number)
		if !hasStart || !hasEnd || start.Err != nil || end.Err != nil {
			continue
		}
		position := w.position.Load()
		s.lag.WithLabelValues(place.Topic, fmt.Sprint(place.Number)).Set(float64(max(0, end.Offset-max(start.Offset, position))))
		outside := position >= 0 && (position < start.Offset || position > end.Offset)
		if outside && position == w.lastLook.position || end.LeaderEpoch != w.lastLook.epoch {
			signal(w.doubted)
		}
		w.lastLook = look{position, end.LeaderEpoch}
	}
}

// lookAtGroup ends the session once every partition is committed to its end.
func (s *session) lookAtGroup(ctx context.Context) {
	checked := s.allChecked()
	starts, err := ListedOffsets(s.admin.ListStartOffsets(ctx, s.Topics...))
	if err != nil {
		return
	}
	commits, err := Commits(ctx, s.admin, s.Group, s.topics)
	if err != nil {
		return
	}
	caughtUp, left := checked, int64(0)
	for place, end := range s.ends {
		position := max(s.From[place], commits[place].Offset)
		if commits[place].Generation == "" { // or else its owner has a loss to report first
			position = max(position, starts[place])
		}
		caughtUp = caughtUp && position >= end
		left += max(0, end-max(position, commits[place].Until))
	}
	if s.left.Swap(left) != left {
		s.progress.Add(1)
	}
	if caughtUp {
		s.end(errCaughtUp)
	}
}

// endOf gives the offset at which to stop reading.
func (s *session) endOf(place source.Partition) int64 {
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
