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

func (b *CacheBudget) share() int64 { return b.Limit / b.owners.Load() }

func (b *CacheBudget) isLarge(bytes int) bool { return int64(bytes) > b.share()/2 }

// cacheUse is one owner's part in the CacheBudget.
type cacheUse struct {
	size        int // of its streams
	groupGrowth int // the most that correlated groups have added since the cache was last relieved
	hasTurn     bool
	// loadCount is how many states to ask for at once. It follows how many have fitted in an answer.
	loadCount int
}

// expect comes before work that may take so many further bytes. A turn that it takes lasts until endTurn.
func (o *Owner) expect(ctx context.Context, bytes int) error {
	if !o.Cache.isLarge(bytes) {
		return nil
	}
	return o.takeTurn(ctx)
}

func (o *Owner) takeTurn(ctx context.Context) error {
	if o.hasTurn {
		return nil
	}
	b := o.Cache
	b.once.Do(func() { b.turns = make(chan struct{}, 1+b.Limit/bytesPerTurn) })
	select {
	case b.turns <- struct{}{}:
		o.hasTurn = true
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (o *Owner) endTurn() {
	if o.hasTurn {
		<-o.Cache.turns
		o.hasTurn = false
	}
}
