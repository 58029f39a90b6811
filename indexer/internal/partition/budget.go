package partition

import (
	"context"
	"sync"
	"sync/atomic"
)

// bytesPerTurn is about the most that one state takes while it is loaded, fed or saved.
const bytesPerTurn = 24 << 20

// CacheBudget bounds the stream states that all owners hold in memory. A state that does
// not fit is saved and loaded again, so the budget never has a say in what becomes a document.
//
// An owner frees memory only after it has used it, and one state can be many times an owner's
// share. So an owner waits for a turn before work that is large beside its share, or else
// every partition could pass the budget at the same moment.
type CacheBudget struct {
	Limit        int64
	used, owners atomic.Int64

	once  sync.Once
	turns chan struct{} // holds one value for each turn that is taken
}

// share is one owner's part in a CacheBudget.
type share struct {
	budget *CacheBudget
	// used is the size of the owner's cached streams.
	used int
	// groupGrowth is the most that correlated groups can have added since the cache last made room.
	groupGrowth int
	hasTurn     bool
}

func (b *CacheBudget) join() *share {
	b.once.Do(func() { b.turns = make(chan struct{}, 1+b.Limit/bytesPerTurn) })
	b.owners.Add(1)
	return &share{budget: b}
}

func (s *share) leave() {
	s.budget.used.Add(-int64(s.used))
	s.budget.owners.Add(-1)
}

// size is what each owner may hold when all of them want their part.
func (s *share) size() int64 { return s.budget.Limit / s.budget.owners.Load() }

func (s *share) isLarge(bytes int) bool { return int64(bytes) > s.size()/2 }

func (s *share) grow(bytes int) {
	if bytes != 0 {
		s.used += bytes
		s.budget.used.Add(int64(bytes))
	}
}

// exceeded says that the budget is spent, and that this owner holds more than its part.
func (s *share) exceeded() bool {
	return s.budget.used.Load() > s.budget.Limit && int64(s.used) > s.size()
}

// excess is how much to free once the share is exceeded. It is at least an eighth of the share, so that this is not needed again at once.
func (s *share) excess() int64 { return max(s.budget.used.Load()-s.budget.Limit, s.size()/8) }

// expect comes before work that may take so many further bytes. A turn that it takes lasts until endTurn.
func (s *share) expect(ctx context.Context, bytes int) error {
	if !s.isLarge(bytes) {
		return nil
	}
	return s.takeTurn(ctx)
}

// expectGroups is expect for a chunk's correlated groups, which add up with those of the chunks before it.
func (s *share) expectGroups(ctx context.Context, bytes int) error {
	s.groupGrowth += bytes
	return s.expect(ctx, s.groupGrowth)
}

func (s *share) takeTurn(ctx context.Context) error {
	if s.hasTurn {
		return nil
	}
	select {
	case s.budget.turns <- struct{}{}:
		s.hasTurn = true
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *share) endTurn() {
	if s.hasTurn {
		<-s.budget.turns
		s.hasTurn = false
	}
}
