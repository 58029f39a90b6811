package state

import (
	"context"
	"encoding/json"
	"time"
)

const expiredKind = "expired"

// expiredKey holds the moment at which retention last gave up an index.
func expiredKey(index string) string { return Key(expiredKind, index) }

// GiveUp tells all indexers that these indices are about to be deleted, and waits until they have heard. Otherwise a steady
// flow of late events would create such an index again at once, and be deleted with it at each pass.
func GiveUp(ctx context.Context, store Store, indices []string) error {
	now := time.Now().UTC()
	value, _ := json.Marshal(moment{versioned{formatVersion}, now}) // plain fields cannot fail
	var entries []Entry
	for _, index := range indices {
		entries = append(entries, Entry{Key: expiredKey(index), Version: uint64(now.UnixMilli()), Value: value, Lasting: true})
	}
	if err := store.Save(ctx, entries); err != nil {
		return err
	}
	const lastWrites = time.Second
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(trustRefilings + lastWrites):
		return nil
	}
}

// Expired tells when indices were given up.
type Expired map[string]time.Time

// ReadExpired reads all that GiveUp has recorded.
func ReadExpired(ctx context.Context, store Scanner) (Expired, error) {
	expired := Expired{}
	err := store.Scan(ctx, expiredKind+"/", func(hash string, value []byte) error {
		var at moment
		err := decode(value, &at)
		expired[expiredKind+"/"+hash] = at.Since
		return err
	})
	return expired, err
}

// After says whether the index was given up after that time.
func (e Expired) After(index string, at time.Time) bool { return e[expiredKey(index)].After(at) }
