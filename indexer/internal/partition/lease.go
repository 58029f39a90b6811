package partition

import (
	"context"
	"sort"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// lease settles the rules for the first n records, and commits that they apply. Records that may
// have been written before keep their rules, and new ones get the current rules.
func (o *Owner) lease(ctx context.Context, records []source.Record) (n int, err error) {
	first := records[0].Offset
	if first < o.position { // from a broker that knows no epochs
		if err := o.rewind(ctx, first, false, Log{End: records[len(records)-1].Offset + 1, EpochEnd: -1}); err != nil {
			return 0, err
		}
	}
	if o.position < 0 {
		o.position, o.committed.Offset = first, first
	}
	rules := o.Rules.Current()
	span, wasWritten := o.history.at(first)
	if wasWritten {
		if rules, err = o.formerRules(ctx, span); err != nil {
			return 0, err
		}
	}
	if o.rules != nil && o.rules != rules {
		if err := o.Release(ctx); err != nil {
			return 0, err
		}
	}
	o.rules, o.writingUntil = rules, span.Until
	n = sort.Search(len(records), func(i int) bool { return records[i].Offset >= span.Until })
	next := o.committed.under(rules, first)
	next.Until, next.Held, next.Generation = max(next.Until, records[n-1].Offset+1), "", o.generation()
	return n, o.advance(ctx, next)
}

// generation gives the commit's, or a new one before the partition's first record.
func (o *Owner) generation() string {
	if o.committed.Generation == "" {
		return o.NewGeneration()
	}
	return o.committed.Generation
}

// under gives the commit that makes the rules apply from an offset on.
func (c Commit) under(rules *pipeline.Set, from int64) Commit {
	if hash := rules.Schema().Rules; hash != c.Rules {
		c.Rules, c.Since = hash, from
	}
	return c
}

// formerRules gives the rules under which a range may have been written.
func (o *Owner) formerRules(ctx context.Context, span written) (*pipeline.Set, error) {
	if o.rules != nil && o.rules.Schema().Rules == span.Rules {
		return o.rules, nil
	}
	former, err := o.Rules.Find(ctx, span.Rules)
	switch {
	case err != nil:
	case former == nil:
		o.log.Warn("the state store has lost the rules of the partition's former owner; its last events may be split or repeated")
		return o.Rules.Current(), nil
	case former != o.Rules.Current():
		o.log.Info("finishing the former owner's records under its rules", zap.String("rules", span.Rules), zap.Int64("until", span.Until))
	}
	return former, err
}

// Settle takes up new rules though no record comes, and answers a hold ("" for
// none). While it gives true, Process must not be called. A held owner has saved
// and forgotten its states, so that another program may replace them.
func (o *Owner) Settle(ctx context.Context, hold string) (held bool, err error) {
	if err := o.relieveCache(ctx); err != nil { // an idle owner may hold what others need by now
		return false, err
	}
	if o.position < o.history.end() && o.committed.Generation != "" {
		return false, nil // records that may have been written come first
	}
	current := o.Rules.Current()
	// Rules that are loaded again with the same hash may have read other tables.
	newRules := o.committed.Rules != "" && o.committed.Rules != current.Schema().Rules || o.rules != nil && o.rules != current
	if hold == o.committed.Held && !newRules {
		return hold != "", nil
	}
	if err := o.Release(ctx); err != nil {
		return false, err
	}
	next := o.committed
	next.Held = hold
	if newRules {
		next, o.rules = next.under(current, o.position), current
	}
	return hold != "", o.advance(ctx, next)
}
