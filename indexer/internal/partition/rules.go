package partition

import (
	"context"
	"sort"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// commitRulesFor chooses the rules for the first n records, and commits that they apply. Records that may
// have been written before keep their rules, and new ones get the current rules.
func (o *Owner) commitRulesFor(ctx context.Context, records []source.Record) (n int, err error) {
	if err := o.cursor.meet(ctx, records); err != nil {
		return 0, err
	}
	first := records[0].Offset
	rules := o.shared.Rules.Current()
	span, wasWritten := o.progress.history.at(first)
	if wasWritten {
		rules, err = o.formerRules(ctx, span)
		if err != nil {
			return 0, err
		}
	}
	if o.feeder.rules != nil && o.feeder.rules != rules {
		if err := o.Release(ctx); err != nil {
			return 0, err
		}
	}
	o.feeder.rules = rules
	o.progress.writingUntil = span.Until
	n = sort.Search(len(records), func(i int) bool { return records[i].Offset >= span.Until })
	next := underRules(o.progress.committed, rules, first)
	next.Until = max(next.Until, records[n-1].Offset+1)
	next.Held = ""
	next.Generation = o.progress.generation()
	return n, o.progress.advance(ctx, next)
}

// underRules gives the commit that makes the rules apply from an offset on.
func underRules(c source.Commit, rules *pipeline.Set, from int64) source.Commit {
	if hash := rules.Schema().Rules; hash != c.Rules {
		c.Rules, c.Since = hash, from
	}
	return c
}

// formerRules gives the rules under which a range may have been written.
func (o *Owner) formerRules(ctx context.Context, span written) (*pipeline.Set, error) {
	if o.feeder.rules != nil && o.feeder.rules.Schema().Rules == span.Rules {
		return o.feeder.rules, nil
	}
	former, err := o.shared.Rules.Find(ctx, span.Rules)
	switch {
	case err != nil:
	case former == nil:
		o.log.Warn("the state store has lost the rules of the partition's former owner; its last events may be split or repeated")
		return o.shared.Rules.Current(), nil
	case former != o.shared.Rules.Current():
		o.log.Info("finishing the former owner's records under its rules", zap.String("rules", span.Rules), zap.Int64("until", span.Until))
	}
	return former, err
}

// ApplyRulesAndHold takes up new rules though no record comes, and answers a hold ("" for
// none). While it gives true, Process must not be called. A held owner has saved
// and forgotten its states, so that another program may replace them.
func (o *Owner) ApplyRulesAndHold(ctx context.Context, hold string) (held bool, err error) {
	// An owner that gets no records may hold memory that others need by now.
	if err := o.cache.makeRoom(ctx); err != nil {
		return false, err
	}
	if o.cursor.position < o.progress.history.end() && o.progress.committed.Generation != "" {
		return false, nil // The records that may have been written come first, under their own rules.
	}
	current := o.shared.Rules.Current()
	// Rules that are loaded again with the same hash may have read other tables.
	committed := o.progress.committed.Rules
	newRules := committed != "" && committed != current.Schema().Rules || o.feeder.rules != nil && o.feeder.rules != current
	if hold == o.progress.committed.Held && !newRules {
		return hold != "", nil
	}
	if err := o.Release(ctx); err != nil {
		return false, err
	}
	next := o.progress.committed
	next.Held = hold
	if newRules {
		next = underRules(next, current, o.cursor.position)
		o.feeder.rules = current
	}
	return hold != "", o.progress.advance(ctx, next)
}
