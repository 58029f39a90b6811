package partition

import (
	"context"
	"slices"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// Resume works out where to read on, from Kafka's commit and the progress record. CheckLog must come next.
func (o *Owner) Resume(ctx context.Context) (err error) {
	p := o.progress
	if err := p.load(ctx); err != nil {
		return err
	}
	r := resumption{shared: o.shared, id: o.assigned.ID, reporter: o.reporter, saved: p.record.saved, history: p.history, unread: -1}
	c := p.inKafka
	switch {
	case c.Generation != "":
		c = r.afterCommit(c)
	case c.Offset >= 0:
		c, err = r.afterReset(ctx, c)
	case r.saved.Serial > 0:
		c = r.afterLostCommit(c)
	default:
		c.Offset = o.assigned.Begin
		p.inKafka = c // Where a replay begins is not worth a commit until a record comes.
	}
	p.committed, p.history = c, r.history
	o.cursor.position, o.cursor.epoch = c.Offset, c.Epoch
	o.cursor.unread = r.unread
	return err
}

// resumption reconciles Kafka's commit with the progress record, either of which may be lost, reset or out of date.
// Each of its cases gives the commit to work from, and writes nothing.
type resumption struct {
	shared *Shared
	id     source.Partition
	reporter
	saved progressRecord

	// These are the further results, for progress.history and cursor.unread.
	history history
	unread  int64
}

// afterCommit resumes from one of our own commits. The record may be behind it where an earlier
// release, which keeps none, has owned the partition.
func (r *resumption) afterCommit(c source.Commit) source.Commit {
	if r.saved.Serial > 0 && !source.SameTopic(r.saved.Commit.Topic, c.Topic) {
		r.history = nil
	} else if r.saved.Serial > 0 && r.saved.Serial < c.Saved {
		return r.afterRestore(c)
	}
	if r.saved.Serial < c.Saved {
		r.reportLostProgress()
	}
	if c.Saved == 0 || r.saved.Serial == 0 {
		r.history = r.history.within(0, r.saved.Offset)
		r.history = r.history.with(written{From: r.history.end(), Until: c.Since})
	}
	r.history = r.history.within(0, max(c.Until, c.Reached)).with(leaseOf(c))
	return c
}

// afterRestore goes back to where the restored copy stood, since its states and documents are from there.
func (r *resumption) afterRestore(c source.Commit) source.Commit {
	r.metrics.lostProgress.Inc()
	r.log.Error("the engine was restored from an older copy, so the records since then are read again. "+
		"Its indices may be older still than its state: once this has caught up, run `indexer replay --in-place`",
		zap.Int64("from_offset", r.saved.Offset), zap.Int64("committed", c.Offset))
	back := r.saved.Commit
	r.history = r.history.within(0, max(c.Until, c.Reached))
	r.history = r.history.with(written{From: r.history.end(), Until: c.Since, Rules: back.Rules}).with(leaseOf(c))
	back.Until = back.Offset
	back.Topic, back.Saved = c.Topic, r.saved.Serial
	return back
}

// afterLostCommit resumes from the record, as the offsets have expired or the group or topic was deleted.
func (r *resumption) afterLostCommit(empty source.Commit) source.Commit {
	c, recorded := r.saved.Commit, r.saved.Commit.Topic
	c.Topic, c.Saved = empty.Topic, r.saved.Serial
	fromStart := source.Commit{Offset: -1, Version: c.Version, Topic: c.Topic, Generation: c.Generation, Saved: c.Saved}
	switch {
	case !source.SameTopic(recorded, c.Topic):
		r.reportLostRecords("a topic was deleted and made again, and is read from its start")
		r.history = nil
		return fromStart
	case recorded == source.NoTopicID || c.Topic == source.NoTopicID:
		// Nothing tells this topic from a new one of its name. The states drop the bytes that were read before.
		r.log.Warn("Kafka has no commit for the group, and gives the topic no id; reading it from its start, and indexing what is new")
		r.unread = c.Offset
		return fromStart
	}
	r.log.Warn("Kafka has no commit for the group, as its offsets expired or it was deleted; resuming from the indexer's own record. "+
		"To index the topic again, run `indexer replay --in-place`, or stop the indexers and use kafka-consumer-groups.sh --reset-offsets",
		zap.Int64("offset", c.Offset))
	return c
}

// afterReset obeys an offset that Kafka's tools have set. It takes a new generation, since the old states
// would drop every byte that is read again.
func (r *resumption) afterReset(ctx context.Context, c source.Commit) (source.Commit, error) {
	c.Generation = r.shared.NewGeneration()
	c.Saved = r.saved.Serial
	if r.saved.Serial == 0 {
		return c, nil
	}
	if !source.SameTopic(r.saved.Commit.Topic, c.Topic) {
		r.reportLostRecords("a topic was deleted and made again, and is read from the offset that was set", zap.Int64("offset", c.Offset))
		r.history = nil
		return c, nil
	}
	first, err := r.firstRepeatable(ctx)
	if err != nil {
		return c, err
	}
	r.log.Warn("the group's offset was reset; records that were indexed before are read under the rules that wrote them",
		zap.Int64("offset", c.Offset), zap.Int64("was", r.saved.Offset))
	if first > c.Offset {
		r.log.Error("the reset reaches records that a promote has replaced, or whose rules are no longer known. Writing them again would double lines, "+
			"so they are passed over; to reindex them, run "+replayAndPromote,
			zap.Int64("from_offset", c.Offset), zap.Int64("until", first))
		c.Offset = first
	}
	if c.Offset == r.saved.Offset {
		same := r.saved.Commit
		same.Topic, same.Saved = c.Topic, c.Saved
		return same, nil
	}
	r.unread = r.saved.Offset
	return c, nil
}

// firstRepeatable gives the offset from which the records that are done would give the same documents again.
func (r *resumption) firstRepeatable(ctx context.Context) (first int64, err error) {
	if r.shared.Promoted != nil {
		promoted, err := r.shared.Promoted(ctx)
		if err != nil {
			return 0, err
		}
		first = min(promoted[r.id], r.saved.Offset)
	}
	for _, span := range slices.Backward(r.history.within(first, r.saved.Offset)) {
		// Rules that no longer compile, as when their table is gone, are as good as lost.
		if rules, _ := r.shared.Rules.Find(ctx, span.Rules); rules == nil {
			return span.Until, ctx.Err()
		}
	}
	return first, nil
}
