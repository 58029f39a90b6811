package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
)

const (
	// The watcher looks ten times in a wait, within these bounds.
	shortestPause, longestPause = 100 * time.Millisecond, 3 * time.Second
	// describeEvery is how soon a change of a topic's retention is noticed.
	describeEvery = 10 * time.Second
	// kafkaPatience is how long Kafka has to answer.
	kafkaPatience = 15 * time.Second
)

// watcher loads and commits the claims' cursors, and says when each claim is due. It never waits
// for the storage, so that lag and loss show while that is away.
type watcher struct {
	*session
	group *group
	// ends are where Once stops, and left is how far the group was from them at the last look.
	ends source.Offsets
	left int64

	patience  map[string]patience
	described time.Time
	warned    bool
}

// begin fills in the session.
func (w *watcher) begin(ctx context.Context) error {
	metadata, err := w.admin.Metadata(ctx, w.Archive.Topics...)
	if err := cmp.Or(err, metadata.Topics.Error()); err != nil {
		return err
	}
	w.cluster, w.topics = metadata.Cluster, metadata.Topics
	if w.Once {
		w.ends, err = kafka.ListedOffsets(w.admin.ListEndOffsets(ctx, w.Archive.Topics...))
	}
	return err
}

// run gives the reason for the session to end.
func (w *watcher) run(ctx context.Context) error {
	for failures := 0; ; {
		err := w.look(ctx)
		switch {
		case ctx.Err() != nil || errors.Is(err, errTopicChanged) || errors.Is(err, errCaughtUp):
			return err
		case err == nil:
			failures = 0
			w.Outages.Clear(kafkaSubject)
		case failures < kafkaGrace && w.connections.Err() == nil || errors.Is(err, kerr.RebalanceInProgress):
			failures++
		default:
			w.Outages.Fail(kafkaSubject, cmp.Or(w.connections.Err(), err))
		}
		select {
		case <-ctx.Done():
		case <-w.claims.changed:
		case <-time.After(w.pause()):
		}
	}
}

func (w *watcher) pause() time.Duration {
	if w.Once {
		return shortestPause
	}
	pause := longestPause
	for _, p := range w.patience {
		pause = min(pause, p.wait/10)
		if p.bySize {
			pause = min(pause, time.Second)
		}
	}
	return max(pause, shortestPause)
}

func (w *watcher) look(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, kafkaPatience)
	defer cancel()
	if err := w.checkTopics(ctx); err != nil {
		return err
	}
	logs, err := w.listLogs(ctx, w.Archive.Topics...)
	// A partition that has no leader is left out, and holds up only itself.
	err = cmp.Or(w.loadCursors(ctx, logs), err)
	w.claims.each(func(c *claim) {
		if log, listed := logs[c.id]; listed && c.loaded {
			w.review(c, log)
		}
	})
	if err = cmp.Or(w.commit(ctx), err); err != nil || !w.Once {
		return err
	}
	return w.checkCaughtUp(ctx, logs)
}

func (w *watcher) checkTopics(ctx context.Context) error {
	topics, err := w.admin.ListTopics(ctx, w.Archive.Topics...)
	if err != nil {
		return err
	}
	for name, now := range topics {
		if w.hasChanged(now) {
			w.reportDeleted(name)
			return errTopicChanged
		}
		if leader, _, _ := w.group.client.PartitionLeader(name, int32(len(now.Partitions))-1); leader < 0 {
			w.group.client.ForceMetadataRefresh() // Partitions were added.
		}
	}
	if time.Since(w.described) < describeEvery {
		return nil
	}
	w.described = time.Now()
	w.patience, err = patiences(ctx, w.admin, topics, w.Archive.Config.Wait)
	if errors.Is(err, kerr.TopicAuthorizationFailed) && !w.warned && !w.Once {
		w.warned = true
		w.log.Warn("the archive may not see the retention of its topics, so it cannot fit its wait to a short one; " +
			"give this user an ACL for DescribeConfigs on them, or keep archive.wait under a quarter of their retention")
	}
	return nil
}

func (w *watcher) reportDeleted(topic string) {
	var lost int64
	w.claims.each(func(c *claim) {
		if c.id.Topic == topic {
			lost += c.waiting
		}
	})
	if lost > 0 {
		w.metrics.lost.Add(float64(lost))
		w.log.Error("a topic was deleted with records that were not archived yet; `edge-agent rewind` ships their files again", zap.String("topic", topic), zap.Int64("records", lost))
	}
}

// extent is where a partition's log begins and ends, and its leader's epoch.
type extent struct {
	start, end int64
	epoch      int32
}

// listLogs gives those that could be listed, also with an error.
func (s *session) listLogs(ctx context.Context, topics ...string) (map[source.Partition]extent, error) {
	starts, startErr := s.admin.ListStartOffsets(ctx, topics...)
	ends, endErr := s.admin.ListEndOffsets(ctx, topics...)
	logs := map[source.Partition]extent{}
	ends.Each(func(end kadm.ListedOffset) {
		if start, ok := starts.Lookup(end.Topic, end.Partition); ok && start.Err == nil && end.Err == nil {
			logs[source.Partition{Topic: end.Topic, Number: end.Partition}] = extent{start.Offset, end.Offset, end.LeaderEpoch}
		}
	})
	return logs, cmp.Or(startErr, endErr, starts.Error(), ends.Error())
}

// loadCursors gives new claims their cursors. One that has no commit begins at its log's
// start, and that is committed, so that a loss shows even if the storage has never been reached.
func (w *watcher) loadCursors(ctx context.Context, logs map[source.Partition]extent) error {
	var fresh []*claim
	w.claims.each(func(c *claim) {
		if _, listed := logs[c.id]; listed && !c.loaded {
			fresh = append(fresh, c)
		}
	})
	if len(fresh) == 0 {
		return nil
	}
	cursors, err := w.Archive.Cursors(ctx, w.admin, w.Group)
	if err != nil {
		return fmt.Errorf("cannot read the offsets of the group %s: %w", w.group.name, err)
	}
	w.claims.locked(func() {
		for _, c := range fresh {
			topic, start := w.topics[c.id.Topic].ID, logs[c.id].start
			cursor, found := cursors[c.id]
			c.committed = cursor
			switch {
			case cursor.Reset:
				cursor.TopicID, cursor.Next = topic, max(cursor.Next, start)
			case !found || !sameTopic(cursor.TopicID, topic):
				cursor = w.Archive.NewCursor(topic, start)
			}
			c.cursor, c.accounted, c.loaded = cursor, cursor.Next, true
		}
	})
	return nil
}

func sameTopic(a, b kadm.TopicID) bool { return source.SameTopic(a.String(), b.String()) }

// review says whether a claim is due. The log may have been listed before the copier last moved the cursor, which at worst costs that a look.
func (w *watcher) review(c *claim, log extent) {
	w.noteLoss(c, log.start)
	c.waiting = max(0, log.end-max(log.start, c.cursor.Next))
	urgent := c.urgent
	c.urgent = false
	if log.end == c.cursor.Next && !c.cursor.Reset {
		c.since = time.Time{}
		return
	}
	if c.since.IsZero() {
		c.since = time.Now()
	}
	if w.Once {
		urgent = c.cursor.Next < w.ends[c.id]
	}
	outside := c.cursor.Next < log.start || c.cursor.Next > log.end || c.cursor.Reset
	if urgent || outside || !w.Once && w.patience[c.id.Topic].isOver(time.Since(c.since), c.waiting, log.start, log.end-log.start) {
		c.due = true
		signal(w.claims.due)
	}
}

// noteLoss reports what Kafka has deleted and nothing has accounted for. The caller holds the claims' lock.
func (s *session) noteLoss(c *claim, start int64) {
	if start <= c.accounted {
		return
	}
	s.metrics.lost.Add(float64(start - c.accounted))
	s.log.Error("Kafka deleted records before they were archived; lengthen the topic's retention. `edge-agent rewind` ships their files again",
		zap.Stringer("partition", c.id), zap.Int64("offset", c.accounted), zap.Int64("records", start-c.accounted))
	c.accounted = start
}

func (w *watcher) commit(ctx context.Context) error {
	cursors := map[source.Partition]archive.Cursor{}
	var changed []*claim
	w.claims.each(func(c *claim) {
		if c.loaded && c.cursor != c.committed && !c.cursor.Reset {
			cursors[c.id] = c.cursor
			changed = append(changed, c)
		}
	})
	if len(changed) == 0 {
		return nil
	}
	if err := w.group.commit(ctx, w.topics, cursors); err != nil {
		return fmt.Errorf("cannot commit the offsets of the group %s: %w", w.group.name, err)
	}
	w.claims.locked(func() {
		for _, c := range changed {
			c.committed = cursors[c.id]
		}
	})
	return nil
}

// checkCaughtUp gives errCaughtUp once every partition is committed to its end, whichever member has it.
func (w *watcher) checkCaughtUp(ctx context.Context, logs map[source.Partition]extent) error {
	cursors, err := w.Archive.Cursors(ctx, w.admin, w.Group)
	if err != nil {
		return err
	}
	var left int64
	for id, end := range w.ends {
		switch cursor, found := cursors[id]; {
		case !found || cursor.Reset || !sameTopic(cursor.TopicID, w.topics[id.Topic].ID) || cursor.Next > logs[id].end:
			left += end + 1
		default:
			left += max(0, min(end, logs[id].end)-cursor.Next)
		}
	}
	if left != w.left {
		w.left = left
		w.progress.Add(1)
	}
	if left > 0 {
		return nil
	}
	return errCaughtUp
}
