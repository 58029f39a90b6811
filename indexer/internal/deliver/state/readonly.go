package state

import (
	"context"
	"errors"
)

// peeker is a store that can be read without being created.
type peeker interface {
	Peek(ctx context.Context, keys []string) ([][]byte, error)
}

// ReadOnly is a Claimer for commands that must change nothing. It answers as the store would just now, but stores no claim.
type ReadOnly struct{ Store Store }

// Load implements Claimer.
func (o ReadOnly) Load(ctx context.Context, keys []string) ([][]byte, error) {
	if store, can := o.Store.(peeker); can {
		return store.Peek(ctx, keys)
	}
	return o.Store.Load(ctx, keys)
}

var errReadOnly = errors.New("a read-only command cannot scan the state store")

// Scan always fails, since scanning would create the state index.
func (ReadOnly) Scan(context.Context, string, func(string, []byte) error) error { return errReadOnly }

// Claim implements Claimer.
func (o ReadOnly) Claim(ctx context.Context, key string, value []byte) ([]byte, error) {
	held, err := o.Load(ctx, []string{key})
	if err != nil || held[0] == nil {
		return value, err
	}
	return held[0], nil
}

// empty is a Claimer in which every key is free.
type empty struct{}

func (empty) Load(_ context.Context, keys []string) ([][]byte, error) {
	return make([][]byte, len(keys)), nil
}

func (empty) Claim(_ context.Context, _ string, value []byte) ([]byte, error) { return value, nil }

func (empty) Scan(context.Context, string, func(string, []byte) error) error { return nil }
