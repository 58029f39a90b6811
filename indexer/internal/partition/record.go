package partition

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

const progressVersion = 1

// progressRecord is the indexer's own record of how far it has come in a partition. It is a stored format.
//
// Kafka forgets a group's commits when they expire or the group is deleted, and its tools overwrite
// them. This record outlives all that. It is saved after the documents that it counts as done, before
// the commit that names it, and before any document of a range that it does not yet show.
type progressRecord struct {
	Version int `json:"version"`
	// Serial orders the saves: an owner's term in the upper half, and a count in the lower.
	Serial uint64 `json:"serial"`
	// Offset and Commit are what to resume from. While the owner is writing, Until has no end,
	// which spares a save for each poll; Kafka's commit has the exact value.
	Offset  int64         `json:"offset"`
	Commit  source.Commit `json:"commit"`
	History history       `json:"history"`
	// Former are the generations that offset resets have left behind, the latest first.
	Former []generation `json:"former,omitempty"`
}

// generation is a set of stream states, and the offset up to which its owners had read.
type generation struct {
	Name  string `json:"name"`
	Until int64  `json:"until"`
}

// formerGenerations is how many of them a record keeps.
const formerGenerations = 8

// before gives the generations that the group has used before this one, the latest first.
func (p *progressRecord) before(name string) []generation {
	used := append([]generation{{p.Commit.Generation, p.Offset}}, p.Former...)
	used = slices.DeleteFunc(used, func(g generation) bool { return g.Name == "" || g.Name == name })
	return used[:min(len(used), formerGenerations)]
}

const termShift = 32

func (p *progressRecord) encode() []byte {
	stored, _ := json.Marshal(p) // plain fields cannot fail
	return stored
}

// decodeProgress gives the zero value, whose Serial is 0, for nil.
func decodeProgress(stored []byte) (p progressRecord, err error) {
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

// progressStore keeps a partition's progressRecord in the state store.
type progressStore struct {
	store state.Store
	key   string
	reporter
	// saved is the record as this owner last read or wrote it.
	saved progressRecord
}

func (s *progressStore) load(ctx context.Context) (progressRecord, error) {
	values, err := s.store.Load(ctx, []string{s.key})
	if err != nil {
		return progressRecord{}, err
	}
	return decodeProgress(values[0])
}

// save gives the record the next serial of a term, and stores it.
func (s *progressStore) save(ctx context.Context, next progressRecord, term uint64) error {
	if err := s.check(ctx); err != nil {
		return err
	}
	next.Serial = max(next.Serial, term<<termShift) + 1
	if err := s.store.Save(ctx, []state.Entry{{Key: s.key, Version: next.Serial, Value: next.encode(), Lasting: true}}); err != nil {
		return err
	}
	s.saved = next
	return nil
}

// termsPerClaim is far more owners than come and go between two saves.
const termsPerClaim = 1 << 16

// claimTerm gives a term when Kafka has lost the latest one. That term's owner may not have saved it yet, so
// the count leaps from the last that is known to a round number that nobody has claimed. ours tells this claim from others.
func (s *progressStore) claimTerm(ctx context.Context, last uint64, ours []byte) (uint64, error) {
	for round := last/termsPerClaim + 1; ; round++ {
		held, err := s.store.Claim(ctx, fmt.Sprintf("%s/term/%d", s.key, round), ours)
		if err != nil || bytes.Equal(held, ours) {
			return round * termsPerClaim, err
		}
	}
}

// ErrRewound says that the partition must be read from an earlier offset, which a new owner will find.
var ErrRewound = errors.New("it must be read again from an earlier offset")

// check gives ErrRewound if the store holds an older record than the last one saved, and reports if it holds none.
func (s *progressStore) check(ctx context.Context) error {
	if s.saved.Version == 0 {
		return nil
	}
	stored, err := s.load(ctx)
	switch {
	case err != nil || stored.Serial >= s.saved.Serial:
		return err
	case stored.Serial > 0:
		return ErrRewound
	}
	s.reportLostProgress()
	// This differs from any real record, so the next checkpoint saves one.
	s.saved = progressRecord{Serial: s.saved.Serial}
	return nil
}
