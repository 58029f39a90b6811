package rules

import (
	"context"

	"github.com/tailrace-logs/tailrace/indexer/internal/output"
)

// Peeker is a store that can be read without being created.
type Peeker interface {
	Peek(ctx context.Context, keys []string) ([][]byte, error)
}

// Onlooker is a Claimer that stores nothing: it answers as Claim would just now.
type Onlooker struct{ Store output.Store }

// Claim implements Claimer.
func (o Onlooker) Claim(ctx context.Context, key string, value []byte) ([]byte, error) {
	load := o.Store.Load
	if peeker, can := o.Store.(Peeker); can {
		load = peeker.Peek
	}
	held, err := load(ctx, []string{key})
	if err != nil || held[0] == nil {
		return value, err
	}
	return held[0], nil
}
