// Package rules keeps, in the state store, what replicas must agree on: the
// text of every set of rules in use, and the values and dates that may name an index.
package state

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
)

// Rules holds the rules that this indexer was given, and finds those of others by their hash.
type Rules struct {
	store   Store
	options pipeline.Options
	current atomic.Pointer[pipeline.Set]

	mu     sync.Mutex
	former *pipeline.Set // the last found, since partitions ask for it together
}

// NewRules compiles the rules that it finds with options. Publish must come before Current.
func NewRules(store Store, options pipeline.Options) *Rules {
	return &Rules{store: store, options: options}
}

// Publish stores the rules and then makes them current, so that no commit names unknown rules.
func (b *Rules) Publish(ctx context.Context, rules *pipeline.Set) error {
	if _, err := b.store.Claim(ctx, rulesKey(rules.Schema().Rules), rules.Text()); err != nil {
		return err
	}
	b.current.Store(rules)
	return nil
}

// Current gives the rules last published.
func (b *Rules) Current() *pipeline.Set { return b.current.Load() }

// Find gives the rules with that hash, or nil if the store has lost them.
func (b *Rules) Find(ctx context.Context, hash string) (*pipeline.Set, error) {
	b.mu.Lock()
	former := b.former
	b.mu.Unlock()
	for _, known := range []*pipeline.Set{b.Current(), former} {
		if known != nil && known.Schema().Rules == hash {
			return known, nil
		}
	}
	texts, err := b.store.Load(ctx, []string{rulesKey(hash)})
	if err != nil || texts[0] == nil {
		return nil, err
	}
	if former, err = pipeline.Restore(texts[0], b.options); err != nil {
		return nil, fmt.Errorf("cannot finish another indexer's work under its rules %s: %w; run that indexer's release and stop it with SIGTERM", hash, err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.former = former
	return former, nil
}

func rulesKey(hash string) string { return "rules/" + hash }
