package rules

import (
	"context"
	"strconv"
	"sync"

	"github.com/tailrace-logs/tailrace/indexer/internal/output"
)

// Claimer is the part of output.Store that Admission needs.
type Claimer interface {
	Claim(ctx context.Context, key string, value []byte) ([]byte, error)
}

// Admission bounds the values that may name an index. Each takes a numbered
// slot in the store, first come first served, so every replica and replay agrees.
type Admission struct {
	// Store must be set before the first Admit, or the slots live in memory only.
	Store Claimer

	mu     sync.Mutex
	scopes map[string]*slots
}

type slots struct {
	read   int
	values map[string]bool
}

// Admit is for pipeline.Options.
func (a *Admission) Admit(ctx context.Context, scope, value string, limit int) (bool, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.scopes == nil {
		a.scopes = map[string]*slots{}
	}
	s := a.scopes[scope]
	if s == nil {
		s = &slots{values: map[string]bool{}}
		a.scopes[scope] = s
	}
	for ; !s.values[value] && s.read < limit; s.read++ {
		holder, err := a.claim(ctx, scope, s.read, value)
		if err != nil {
			return false, err
		}
		s.values[holder] = true
	}
	return s.values[value], nil
}

func (a *Admission) claim(ctx context.Context, scope string, slot int, value string) (string, error) {
	if a.Store == nil {
		return value, nil
	}
	holder, err := a.Store.Claim(ctx, output.Key("route", scope)+"/"+strconv.Itoa(slot), []byte(value))
	return string(holder), err
}
