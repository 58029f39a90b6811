package partition

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
)

const progressVersion = 1

// progress is the indexer's own record of how far it has come in a partition. It is a stored format.
//
// Kafka forgets a group's commits when they expire or the group is deleted, and its tools overwrite
// them. This record outlives all that. It is saved after the documents that it counts as done, before
// the commit that names it, and before any document of a range that it does not yet show.
type progress struct {
	Version int `json:"version"`
	// Serial orders the saves: an owner's term in the upper half, and a count in the lower.
	Serial uint64 `json:"serial"`
	// Offset and Commit are what to resume from. While the owner is writing, Until has no end,
	// which spares a save for each poll; Kafka's commit has the exact value.
	Offset  int64   `json:"offset"`
	Commit  Commit  `json:"commit"`
	History history `json:"history"`
}

const termShift = 32

func (p *progress) encode() []byte {
	stored, _ := json.Marshal(p) // plain fields cannot fail
	return stored
}

// decodeProgress gives the zero value, whose Serial is 0, for nil.
func decodeProgress(stored []byte) (p progress, err error) {
	if stored == nil {
		return p, nil
	}
	if err := json.Unmarshal(stored, &p); err != nil || p.Version != progressVersion {
		return p, fmt.Errorf("the record of its progress is not of format %d; upgrade this indexer", progressVersion)
	}
	p.Commit.Offset = p.Offset
	return p, nil
}

// progressKey names the cluster too, as groups on different ones may share a name and a state store.
func (a *Assignment) progressKey() string {
	return state.Key("progress", a.Cluster+"/"+a.Group+"/"+a.ID.String())
}

func (o *Owner) loadProgress(ctx context.Context) (progress, error) {
	values, err := o.Store.Load(ctx, []string{o.progressKey()})
	if err != nil {
		return progress{}, err
	}
	return decodeProgress(values[0])
}

// advance makes next the partition's commit, after saving the progress record if that has changed.
func (o *Owner) advance(ctx context.Context, next Commit) error {
	o.history = o.history.with(next.lease())
	next.Reached = 0
	if o.history.end() > next.Until {
		next.Reached = o.history.end()
	}
	if next.Generation != "" {
		if err := o.saveProgress(ctx, next); err != nil {
			return err
		}
		next.Term, next.Saved = o.term, o.saved.Serial
	}
	return o.commitIfChanged(ctx, next)
}

func (o *Owner) commitIfChanged(ctx context.Context, next Commit) error {
	if next != o.inKafka {
		if err := o.commit(ctx, next); err != nil {
			return err
		}
	}
	o.committed, o.inKafka = next, next
	return nil
}

// progressAt gives the record that goes with a commit, under the serial of the last one.
func (o *Owner) progressAt(c Commit) progress {
	c.Until = max(c.Until, o.writingUntil)
	c.Held, c.Reached, c.Term, c.Saved = "", 0, 0, 0
	return progress{Version: progressVersion, Serial: o.saved.Serial, Offset: c.Offset, Commit: c, History: o.history.with(c.lease())}
}

func (o *Owner) saveProgress(ctx context.Context, c Commit) error {
	next := o.progressAt(c)
	if bytes.Equal(next.encode(), o.saved.encode()) {
		return nil
	}
	if err := o.beginTerm(ctx, c); err != nil {
		return err
	}
	if err := o.CheckStore(ctx); err != nil {
		return err
	}
	next.Serial = max(next.Serial, o.term<<termShift) + 1
	if err := o.Store.Save(ctx, []state.Entry{{Key: o.progressKey(), Version: next.Serial, Value: next.encode(), Lasting: true}}); err != nil {
		return err
	}
	o.saved = next
	return nil
}

// termsPerClaim is far more owners than come and go between two saves.
const termsPerClaim = 1 << 16

// nextTerm gives a term above that of every former owner. Where Kafka has lost the last one, which its
// owner may not have saved yet, the count leaps to a round number that nobody has claimed.
func (o *Owner) nextTerm(ctx context.Context) (uint64, error) {
	last := max(o.inKafka.Term, o.saved.Serial>>termShift)
	if o.inKafka.Term > 0 {
		return last + 1, nil
	}
	ours := []byte(o.NewGeneration())
	for round := last/termsPerClaim + 1; ; round++ {
		held, err := o.Store.Claim(ctx, fmt.Sprintf("%s/term/%d", o.progressKey(), round), ours)
		if err != nil || bytes.Equal(held, ours) {
			return round * termsPerClaim, err
		}
	}
}

// beginTerm commits the owner's term before its first save. Kafka takes commits only from the present
// owner, so terms rise from owner to owner, and the store turns away what a former one saves late.
func (o *Owner) beginTerm(ctx context.Context, c Commit) error {
	if o.inKafka.Term == o.term {
		return nil
	}
	c.Term = o.term
	return o.commitIfChanged(ctx, c)
}

// ErrRewound says that the partition must be read from an earlier offset, which a new owner will find.
var ErrRewound = errors.New("it must be read again from an earlier offset")

// CheckStore notices that the state store has been lost, or restored from an older copy, under a running owner.
func (o *Owner) CheckStore(ctx context.Context) error {
	if o.saved.Version == 0 {
		return nil
	}
	stored, err := o.loadProgress(ctx)
	switch {
	case err != nil || stored.Serial >= o.saved.Serial:
		return err
	case stored.Serial > 0:
		return ErrRewound
	}
	o.reportLostProgress()
	o.saved = progress{Serial: o.saved.Serial} // which differs from any record, so the next checkpoint saves one
	return nil
}
