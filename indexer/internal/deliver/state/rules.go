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
	former *pipeline.Set // the rules last found, which are kept since many partitions ask for the same
}

// NewRules takes the options with which stored rules are compiled. Publish must come before Current.
func NewRules(store Store, options pipeline.Options) *Rules {
	return &Rules{store: store, options: options}
}

// Publish stores the rules and then makes them current, so that no commit names unknown rules.
func (r *Rules) Publish(ctx context.Context, rules *pipeline.Set) error {
	if _, err := r.store.Claim(ctx, rulesKey(rules.Schema().Rules), rules.Text()); err != nil {
		return err
	}
	r.current.Store(rules)
	return nil
}

// Current gives the rules last published.
func (r *Rules) Current() *pipeline.Set { return r.current.Load() }

// Find gives the rules with that hash, or nil if the store has lost them.
func (r *Rules) Find(ctx context.Context, hash string) (*pipeline.Set, error) {
	r.mu.Lock()
	former := r.former
	r.mu.Unlock()
	for _, known := range []*pipeline.Set{r.Current(), former} {
		if known != nil && known.Schema().Rules == hash {
			return known, nil
		}
	}
	text, err := RulesText(ctx, r.store, hash)
	if text == nil {
		return nil, err
	}
	former, err = pipeline.Restore(text, r.options)
	if err != nil {
		return nil, fmt.Errorf("cannot finish another indexer's work under its rules %s: %w; run that indexer's release and stop it with SIGTERM", hash, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.former = former
	return former, nil
}

func rulesKey(hash string) string { return "rules/" + hash }
