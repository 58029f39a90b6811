package consumer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
)

const (
	monitorInterval = 3 * time.Second
	// onceInterval is how often a member under Once asks whether its group has caught up.
	onceInterval = 100 * time.Millisecond
)

// monitor looks for what fetching does not show: changed topics, lag while fetching is paused,
// and under Once the progress of the other members. A check that fails is simply made again.
type monitor struct {
	*Member
	brokers    *brokers
	client     *kgo.Client // the group's
	assignment *assignment
	backlog    *backlog
	ends       endOffsets
	endSession context.CancelCauseFunc
}

func (m *monitor) run(ctx context.Context) {
	interval := monitorInterval
	if m.Once {
		interval = onceInterval
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for checked := time.Now(); ctx.Err() == nil; {
		due := time.Since(checked) >= monitorInterval/2
		// The group cannot have caught up while records wait here, so only its progress is wanted then.
		if m.Once && (due || m.backlog.empty()) {
			m.checkGroup(ctx)
		}
		if due {
			m.checkTopics(ctx)
			m.checkLag(ctx)
			checked = time.Now()
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

func (m *monitor) checkTopics(ctx context.Context) {
	topics, err := m.brokers.admin.ListTopics(ctx, m.Topics...)
	if err != nil {
		return
	}
	for name, now := range topics {
		if errors.Is(now.Err, kerr.UnknownTopicOrPartition) || (now.Err == nil && now.ID != m.brokers.topics[name].ID) {
			m.endSession(errTopicChanged)
		} else if leader, _, _ := m.client.PartitionLeader(name, int32(len(now.Partitions))-1); leader < 0 {
			m.client.ForceMetadataRefresh() // partitions were added
		}
	}
}

// checkLag sets the lag of each partition, and makes its worker look at the log where no record would if none came:
// after a change of leader, or when the log no longer holds its position. The latter waits for a second check,
// by when any records that were on their way have moved the position.
func (m *monitor) checkLag(ctx context.Context) {
	// A partition that has no leader is left out, and the others are listed.
	ends, _ := m.brokers.admin.ListEndOffsets(ctx, m.Topics...)
	starts, _ := m.brokers.admin.ListStartOffsets(ctx, m.Topics...)
	m.assignment.each(func(w *worker) {
		start, hasStart := starts.Lookup(w.id.Topic, w.id.Number)
		end, hasEnd := ends.Lookup(w.id.Topic, w.id.Number)
		if !hasStart || !hasEnd || start.Err != nil || end.Err != nil {
			return
		}
		position := w.position.Load()
		m.lag.WithLabelValues(w.id.Topic, fmt.Sprint(w.id.Number)).Set(float64(max(0, end.Offset-max(start.Offset, position))))
		outside := position >= 0 && (position < start.Offset || position > end.Offset)
		if outside && position == w.lastCheck.position || end.LeaderEpoch != w.lastCheck.epoch {
			signal(w.doubted)
		}
		w.lastCheck = lagCheck{position, end.LeaderEpoch}
	})
}

// lagCheck is a worker's position and its partition's leader epoch, as checkLag saw them.
type lagCheck struct {
	position int64
	epoch    int32
}

// checkGroup ends the session once every partition is committed to its end.
func (m *monitor) checkGroup(ctx context.Context) {
	caughtUp := m.assignment.allChecked() // asked first, since a check may change the commits
	starts, err := kafka.ListedOffsets(m.brokers.admin.ListStartOffsets(ctx, m.Topics...))
	if err != nil {
		return
	}
	commits, err := kafka.Commits(ctx, m.brokers.admin, m.Group, m.brokers.topics)
	if err != nil {
		return
	}
	var left int64
	for id, end := range m.ends {
		position := max(m.From[id], commits[id].Offset)
		// Once the group has read a partition, records that retention took count until its owner has reported them.
		if commits[id].Generation == "" {
			position = max(position, starts[id])
		}
		caughtUp = caughtUp && position >= end
		left += max(0, end-max(position, commits[id].Until))
	}
	if m.left.Swap(left) != left {
		m.progress.Add(1)
	}
	if caughtUp {
		m.endSession(errCaughtUp)
	}
}
