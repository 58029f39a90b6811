package rules

import (
	"context"

	"github.com/tailrace-logs/tailrace/indexer/internal/output"
)

// peeker is a store that can be read without being created.
type peeker interface {
	Peek(ctx context.Context, keys []string) ([][]byte, error)
}

// Onlooker is a Claimer that stores nothing: it answers as Claim would just now.
type Onlooker struct{ Store output.Store }

// Claim implements Claimer.
func (o Onlooker) Claim(ctx context.Context, key string, value []byte) ([]byte, error) {
	load := o.Store.Load
	if store, can := o.Store.(peeker); can {
		load = store.Peek
	}
	held, err := load(ctx, []string{key})
	if err != nil || held[0] == nil {
		return value, err
	}
	return held[0], nil
}
