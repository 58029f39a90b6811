package file

import (
	"context"

	"go.etcd.io/bbolt"
)

// LoadWithin implements output.BoundedLoader.
func (s *store) LoadWithin(_ context.Context, keys []string, limit int) (values [][]byte) {
	defer s.releasePages()
	_ = s.db.View(func(tx *bbolt.Tx) error { // Load reports a database that cannot be read
		entries := tx.Bucket(entriesBucket)
		for _, key := range keys {
			stored := record(entries.Get([]byte(key)))
			limit -= len(stored)
			if limit < 0 {
				break
			}
			values = append(values, stored.value())
		}
		return nil
	})
	return values
}
