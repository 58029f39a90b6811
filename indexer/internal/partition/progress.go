package partition

import (
	"bytes"
	"context"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// progress is what the partition's next owner will resume from. It is kept twice, as Kafka's
// commit and as the indexer's own record, and this type writes the two in the right order.
type progress struct {
	record progressStore
	// commit writes to Kafka.
	commit        func(context.Context, source.Commit) error
	newGeneration func() string

	// committed is what the owner works from. It differs from inKafka only until the owner's first commit.
	committed, inKafka source.Commit
	history            history
	// writingUntil is how far the owner may go on under its rules without saving the record again.
	writingUntil int64
	// term is this owner's number among the partition's owners.
	term uint64
}

// generation gives the commit's, or a new one before the partition's first record.
func (p *progress) generation() string {
	if p.committed.Generation == "" {
		return p.newGeneration()
	}
	return p.committed.Generation
}

// advance makes next the partition's commit, after saving the record if that has changed.
func (p *progress) advance(ctx context.Context, next source.Commit) error {
	p.history = p.history.with(leaseOf(next))
	next.Reached = 0
	if p.history.end() > next.Until {
		next.Reached = p.history.end()
	}
	if next.Generation != "" {
		if err := p.saveRecord(ctx, next); err != nil {
			return err
		}
		next.Term, next.Saved = p.term, p.record.saved.Serial
	}
	return p.commitIfChanged(ctx, next)
}

func (p *progress) commitIfChanged(ctx context.Context, next source.Commit) error {
	if next != p.inKafka {
		if err := p.commit(ctx, next); err != nil {
			return err
		}
	}
	p.committed, p.inKafka = next, next
	return nil
}

func (p *progress) saveRecord(ctx context.Context, c source.Commit) error {
	next := p.recordOf(c)
	if bytes.Equal(next.encode(), p.record.saved.encode()) {
		return nil
	}
	if err := p.beginTerm(ctx, c); err != nil {
		return err
	}
	return p.record.save(ctx, next, p.term)
}

// recordOf gives the record that goes with a commit, under the serial of the last one.
func (p *progress) recordOf(c source.Commit) progressRecord {
	c.Until = max(c.Until, p.writingUntil)
	c.Held, c.Reached, c.Term, c.Saved = "", 0, 0, 0
	saved := &p.record.saved
	return progressRecord{
		Version: progressVersion, Serial: saved.Serial, Offset: c.Offset, Commit: c, History: p.history.with(leaseOf(c)), Former: saved.before(c.Generation),
	}
}

// load reads what former owners have recorded, and takes a term above all of theirs.
func (p *progress) load(ctx context.Context) (err error) {
	p.record.saved, err = p.record.load(ctx)
	if err != nil {
		return err
	}
	p.history = p.record.saved.History
	last := max(p.inKafka.Term, p.record.saved.Serial>>termShift)
	if p.inKafka.Term > 0 {
		p.term = last + 1
		return nil
	}
	p.term, err = p.record.claimTerm(ctx, last, []byte(p.newGeneration()))
	return err
}

// beginTerm commits the owner's term before its first save. Kafka takes commits only from the present
// owner, so terms rise from owner to owner, and the store turns away what a former one saves late.
func (p *progress) beginTerm(ctx context.Context, c source.Commit) error {
	if p.inKafka.Term == p.term {
		return nil
	}
	c.Term = p.term
	return p.commitIfChanged(ctx, c)
}
