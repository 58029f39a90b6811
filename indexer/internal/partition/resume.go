package partition

import (
	"context"
	"slices"

	"go.uber.org/zap"
)

// Resume works out where to read on, from Kafka's commit and the progress record. CheckLog must come next.
func (o *Owner) Resume(ctx context.Context) (err error) {
	if o.saved, err = o.loadProgress(ctx); err != nil {
		return err
	}
	c := o.inKafka
	o.history, o.unread = o.saved.History, -1
	if o.term, err = o.nextTerm(ctx); err != nil {
		return err
	}
	switch {
	case c.Generation != "":
		c = o.afterCommit(c)
	case c.Offset >= 0:
		c, err = o.afterReset(ctx, c)
	case o.saved.Serial > 0:
		c = o.afterLostCommit(c)
	default:
		c.Offset = o.Begin
		o.inKafka = c // where a replay begins is not worth a commit until a record comes
	}
	o.committed, o.position, o.epoch = c, c.Offset, c.Epoch
	return err
}

// afterCommit resumes from one of our own commits. The record may be behind it where an earlier
// release, which keeps none, has owned the partition.
func (o *Owner) afterCommit(c Commit) Commit {
	if o.saved.Serial > 0 && !SameTopic(o.saved.Commit.Topic, c.Topic) {
		o.history = nil
	} else if o.saved.Serial > 0 && o.saved.Serial < c.Saved {
		return o.afterRestore(c)
	}
	if o.saved.Serial < c.Saved {
		o.reportLostProgress()
	}
	if c.Saved == 0 || o.saved.Serial == 0 {
		o.history = o.history.within(0, o.saved.Offset)
		o.history = o.history.with(written{From: o.history.end(), Until: c.Since})
	}
	o.history = o.history.within(0, max(c.Until, c.Reached)).with(c.lease())
	return c
}

// afterRestore goes back to where the restored copy stood, since its states and documents are from there.
func (o *Owner) afterRestore(c Commit) Commit {
	o.Metrics.lostProgress.Inc()
	o.log.Error("the engine was restored from an older copy, so the records since then are read again. "+
		"Its indices may be older still than its state: once this has caught up, run `indexer replay --in-place`",
		zap.Int64("from_offset", o.saved.Offset), zap.Int64("committed", c.Offset))
	back := o.saved.Commit
	o.history = o.history.within(0, max(c.Until, c.Reached))
	o.history = o.history.with(written{From: o.history.end(), Until: c.Since, Rules: back.Rules}).with(c.lease())
	back.Until = back.Offset
	back.Topic, back.Saved = c.Topic, o.saved.Serial
	return back
}

// afterLostCommit resumes from the record, as the offsets have expired or the group or topic was deleted.
func (o *Owner) afterLostCommit(empty Commit) Commit {
	c, recorded := o.saved.Commit, o.saved.Commit.Topic
	c.Topic, c.Saved = empty.Topic, o.saved.Serial
	fromStart := Commit{Offset: -1, Version: c.Version, Topic: c.Topic, Generation: c.Generation, Saved: c.Saved}
	switch {
	case !SameTopic(recorded, c.Topic):
		o.reportLostRecords("a topic was deleted and made again, and is read from its start")
		o.history = nil
		return fromStart
	case recorded == NoTopicID || c.Topic == NoTopicID:
		// Nothing tells this topic from a new one of its name. The states drop the bytes that were read before.
		o.log.Warn("Kafka has no commit for the group, and gives the topic no id; reading it from its start, and indexing what is new")
		o.unread = c.Offset
		return fromStart
	}
	o.log.Warn("Kafka has no commit for the group, as its offsets expired or it was deleted; resuming from the indexer's own record. "+
		"To index the topic again, run `indexer replay --in-place`, or stop the indexers and use kafka-consumer-groups.sh --reset-offsets",
		zap.Int64("offset", c.Offset))
	return c
}

// afterReset obeys an offset that Kafka's tools have set. It takes a new generation, since the old states
// would drop every byte that is read again.
func (o *Owner) afterReset(ctx context.Context, c Commit) (Commit, error) {
	c.Generation, c.Saved = o.NewGeneration(), o.saved.Serial
	if o.saved.Serial == 0 {
		return c, nil
	}
	if !SameTopic(o.saved.Commit.Topic, c.Topic) {
		o.reportLostRecords("a topic was deleted and made again, and is read from the offset that was set", zap.Int64("offset", c.Offset))
		o.history = nil
		return c, nil
	}
	first, err := o.firstRepeatable(ctx)
	if err != nil {
		return c, err
	}
	o.log.Warn("the group's offset was reset; records that were indexed before are read under the rules that wrote them",
		zap.Int64("offset", c.Offset), zap.Int64("was", o.saved.Offset))
	if first > c.Offset {
		o.log.Error("the reset reaches records that a promote has replaced, or whose rules are no longer known. Writing them again would double lines, "+
			"so they are passed over; to reindex them, run "+replayAndPromote,
			zap.Int64("from_offset", c.Offset), zap.Int64("until", first))
		c.Offset = first
	}
	if c.Offset == o.saved.Offset {
		same := o.saved.Commit
		same.Topic, same.Saved = c.Topic, c.Saved
		return same, nil
	}
	o.unread = o.saved.Offset
	return c, nil
}

// firstRepeatable gives the offset from which the records that are done would give the same documents again.
func (o *Owner) firstRepeatable(ctx context.Context) (first int64, err error) {
	if o.Promoted != nil {
		promoted, err := o.Promoted(ctx)
		if err != nil {
			return 0, err
		}
		first = min(promoted[o.ID], o.saved.Offset)
	}
	for _, r := range slices.Backward(o.history.within(first, o.saved.Offset)) {
		// Rules that no longer compile, as when their table is gone, are as good as lost.
		if rules, _ := o.Rules.Find(ctx, r.Rules); rules == nil {
			return r.Until, ctx.Err()
		}
	}
	return first, nil
}

func (o *Owner) reportLostProgress() {
	o.Metrics.lostProgress.Inc()
	o.log.Error("the state store has lost its record of this partition: it was deleted, or this is another engine. Keep it out of clean-up jobs. " +
		"Events that were open may be split, and lost documents stay lost, until you run " + replayAndPromote)
}
