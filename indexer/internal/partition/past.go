package partition

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// past serves an owner that reads indexed records again, after an offset reset or in a replay. No search finds a
// stream's first bytes if they went to a document of its predecessor. Only the states of whoever indexed them tell.
type past struct {
	cache *cache
	// prefixes gives the key prefixes of the states that may know a record, the latest first.
	prefixes func(ctx context.Context, record int64) ([]string, error)

	// earlier and partition say where to read back. earlier is nil for a live owner.
	earlier   source.BackReader
	partition source.Partition
	// liveRules gives the rules that have indexed a record, or tentatively those that will.
	// It and keepLive are set only if their documents are to stay beside the owner's.
	liveRules func(ctx context.Context, record int64) (rules *pipeline.Set, tentative bool, err error)
	keepLive  func(context.Context, *pipeline.Stream) error
}

func (o *Owner) newPast() *past {
	p := &past{cache: o.cache, prefixes: o.indexedPrefixes, earlier: o.shared.Earlier, partition: o.assigned.ID}
	if o.shared.KeepLive != nil {
		p.liveRules, p.keepLive = o.liveRules, o.shared.KeepLive
	}
	return p
}

// find is regroup.StartPolicy.Past, for a stream that has no state and is met at this record.
func (p *past) find(ctx context.Context, s *pipeline.Stream, c *chunkpb.Chunk, record int64) (*regroup.Past, error) {
	found, err := p.joins(ctx, s, c, record)
	if err != nil || !s.Format.ReadsBack(c) {
		return found, err
	}
	found = cmp.Or(found, new(regroup.Past))
	found.Earlier = regroup.EarlierIn(ctx, p.earlier, p.partition, record, s.ID)
	found.Rules, err = p.former(ctx, s, record)
	return found, err
}

// former is regroup.Feeder.Former, for the chunk in this record.
func (p *past) former(ctx context.Context, s *pipeline.Stream, record int64) (*regroup.Rules, error) {
	if p.liveRules == nil {
		return nil, nil
	}
	rules, tentative, err := p.liveRules(ctx, record)
	if err != nil {
		return nil, err
	}
	if rules == nil { // Rules with no framing make no sense of the stream, so a promote keeps its live documents.
		return new(regroup.Rules), nil
	}
	bound, err := pipeline.Bind(rules.OnTopic(p.partition.Topic), s.ID, s.Origin)
	if err != nil {
		return nil, err
	}
	bound.Format.Tentative = tentative
	return bound.Format.Rules, nil
}

// joins gives what rotations have done to the stream's indexed documents.
func (p *past) joins(ctx context.Context, s *pipeline.Stream, c *chunkpb.Chunk, record int64) (*regroup.Past, error) {
	indexed, err := p.indexedState(ctx, s.ID, record)
	if err != nil {
		return nil, err
	}
	found := new(regroup.Past)
	if indexed != nil {
		found.Lead, found.Taken = indexed.Lead(), indexed.TakenBefore(record)
		found.Links = slices.DeleteFunc(found.Links, func(link regroup.Link) bool { return link.Reach == 0 })
	}
	predecessor, named := s.Format.Predecessor(c)
	if !named || found.Taken > 0 {
		return found, nil
	}
	switch read, err := p.hasRead(ctx, predecessor, c.Predecessor.End, found.Links); {
	case read:
		return &regroup.Past{Continued: true}, nil
	case err != nil || indexed == nil:
		return nil, err
	}
	return found, nil
}

// header gives the line that names a stream's columns at an offset in its middle, or nil if that is not known.
func (p *past) header(ctx context.Context, s *pipeline.Stream, offset uint64, record int64) (*regroup.Header, error) {
	if s.Format.IsHeader == nil || offset == 0 {
		return nil, nil
	}
	indexed, err := p.indexedState(ctx, s.ID, record)
	if err != nil {
		return nil, err
	}
	if indexed != nil && indexed.HeaderAt(offset) != nil {
		return indexed.HeaderAt(offset), nil
	}
	// States expire after 30 days, and know only a file's latest header.
	return s.Format.HeaderBefore(regroup.EarlierIn(ctx, p.earlier, p.partition, record, s.ID))
}

// hasRead says whether the owner stands at a stream's end, and has read the linked documents from their beginning up to there.
func (p *past) hasRead(ctx context.Context, id chunk.StreamID, end uint64, links []regroup.Link) (bool, error) {
	last, err := p.cache.get(ctx, id)
	if err != nil || last.State == nil || !last.State.EndsAt(end) {
		return false, err
	}
	// Only a stream's last document can have gone on. One before it has at most given its unfinished line back.
	latest := map[chunk.StreamID]uint64{}
	for _, link := range links {
		latest[link.Stream] = max(latest[link.Stream], link.Last)
	}
	for id, offset := range latest {
		home, err := p.cache.get(ctx, id)
		if err != nil || home.State == nil || home.State.Start() > offset || home != last && last.State.Start() > 0 {
			return false, err
		}
	}
	return true, nil
}

// indexedState gives nil if there is none.
func (p *past) indexedState(ctx context.Context, id chunk.StreamID, record int64) (*regroup.Stream, error) {
	prefixes, err := p.prefixes(ctx, record)
	if err != nil {
		return nil, err
	}
	for _, prefix := range prefixes {
		value, err := p.cache.loadEarlier(ctx, prefix, id)
		if err != nil {
			return nil, err
		}
		if value == nil {
			continue
		}
		indexed, err := p.cache.cipher.Open(value)
		if err != nil {
			return nil, fmt.Errorf("cannot open the state %s%s: %w", prefix, id, err)
		}
		return indexed, nil
	}
	return nil, nil
}

// indexedPrefixes is past.prefixes. It gives none to a live owner, except while that reads again after a reset.
func (o *Owner) indexedPrefixes(ctx context.Context, record int64) (prefixes []string, err error) {
	live := o.assigned
	generations := o.progress.record.saved.Former
	if group := o.shared.Scope.LiveGroup(); group != "" {
		live.Group = group
		generations, err = o.liveGenerations(ctx, live)
	}
	for _, g := range generations {
		if record < g.Until {
			prefixes = append(prefixes, StatePrefix(live.Group, live.ID, g.Name))
		}
	}
	return prefixes, err
}

func (o *Owner) liveGenerations(ctx context.Context, live Assignment) ([]generation, error) {
	if len(o.live) > 0 {
		return o.live, nil
	}
	record, err := (&progressStore{store: o.shared.Store, key: live.progressKey()}).load(ctx)
	record.Offset = endless // The live group reads on.
	o.live = record.before("")
	return o.live, err
}

// liveRules is past.liveRules. The rules are nil if they are lost.
func (o *Owner) liveRules(ctx context.Context, record int64) (rules *pipeline.Set, tentative bool, err error) {
	if record >= o.liveProgress.Offset {
		live := o.assigned
		live.Group = o.shared.Scope.LiveGroup()
		o.liveProgress, err = (&progressStore{store: o.shared.Store, key: live.progressKey()}).load(ctx)
		if err != nil {
			return nil, false, err
		}
	}
	span, wasWritten := o.liveProgress.History.at(record)
	tentative = record >= o.liveProgress.Offset
	if !wasWritten && tentative {
		span.Rules = o.liveProgress.Commit.Rules
	}
	if own := o.feeder.rules; span.Rules == own.Schema().Rules || span.Rules == "" && !wasWritten {
		return own, false, nil
	}
	rules, err = o.shared.Rules.Find(ctx, span.Rules)
	if err != nil && ctx.Err() == nil {
		o.log.Warn("cannot load the rules of the live documents", zap.Error(err))
		return nil, false, nil
	}
	return rules, tentative, err
}
