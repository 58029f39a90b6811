package file

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// The state is a bbolt database. Its bucket "meta" has the key "format". In its
// bucket "entries", a value follows its version and the time it was saved, in
// milliseconds since 1970 or 0 for never expiring: each 8 bytes, big-endian.
const (
	stateName   = "state.db"
	stateFormat = "1"
	headerSize  = 16
)

var metaBucket, formatKey, entriesBucket = []byte("meta"), []byte("format"), []byte("entries")

// Store implements state.Store with a database file, whose lock keeps a second indexer out of the folder.
type Store struct {
	db      *bbolt.DB
	outages *outage.Tracker
	now     func() time.Time
	// swept is when expired entries were last deleted. It starts at the opening, so that an indexer back
	// from a long stop first loads the states that it needs. The database's write lock guards it.
	swept time.Time
}

var _ state.Store = (*Store)(nil)

func openStore(path string, outages *outage.Tracker) (*Store, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("another indexer is using %s; stop it, since a file output takes one replica", path)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%w; set file.dir to a folder that this user may write to", err)
	case err != nil:
		return nil, fmt.Errorf("cannot open the state in %s: %w; if it is damaged, move it away, and events that were open may be split or repeated", path, err)
	}
	if err := db.Update(initialise); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot use the state in %s: %w", path, err), db.Close())
	}
	return &Store{db: db, outages: outages, now: time.Now, swept: time.Now()}, nil
}

func initialise(tx *bbolt.Tx) error {
	meta, err := tx.CreateBucketIfNotExists(metaBucket)
	if err != nil {
		return err
	}
	if format := meta.Get(formatKey); format != nil && string(format) != stateFormat {
		return fmt.Errorf("it has format %s, and this release reads %s; upgrade the indexer", format, stateFormat)
	}
	_, err = tx.CreateBucketIfNotExists(entriesBucket)
	return errors.Join(err, meta.Put(formatKey, []byte(stateFormat)))
}

// Close releases the folder.
func (s *Store) Close() error { return s.db.Close() }

func (s *Store) transact(ctx context.Context, begin func(func(*bbolt.Tx) error) error, work func(*bbolt.Bucket) error) error {
	defer s.releasePages()
	return s.outages.Retry(ctx, "The file "+s.db.Path(), func() error {
		return begin(func(tx *bbolt.Tx) error { return work(tx.Bucket(entriesBucket)) })
	})
}

// record is an entry as it is stored.
type record []byte

func newRecord(version uint64, saved int64, value []byte) record {
	r := binary.BigEndian.AppendUint64(make([]byte, 0, headerSize+len(value)), version)
	return append(binary.BigEndian.AppendUint64(r, uint64(saved)), value...)
}

func (r record) version() uint64 { return binary.BigEndian.Uint64(r) }
func (r record) saved() int64    { return int64(binary.BigEndian.Uint64(r[8:])) }

// value copies, as the record lasts only for its transaction.
func (r record) value() []byte {
	if r == nil {
		return nil
	}
	return bytes.Clone(r[headerSize:])
}

// Load implements state.Store.
func (s *Store) Load(ctx context.Context, keys []string) ([][]byte, error) {
	values := make([][]byte, len(keys))
	return values, s.transact(ctx, s.db.View, func(entries *bbolt.Bucket) error {
		for i, key := range keys {
			values[i] = record(entries.Get([]byte(key))).value()
		}
		return nil
	})
}

// Scan implements state.Store.
func (s *Store) Scan(ctx context.Context, prefix string, visit func(rest string, value []byte) error) error {
	found := map[string][]byte{}
	err := s.transact(ctx, s.db.View, func(entries *bbolt.Bucket) error {
		cursor := entries.Cursor()
		for key, stored := cursor.Seek([]byte(prefix)); key != nil && bytes.HasPrefix(key, []byte(prefix)); key, stored = cursor.Next() {
			found[string(key[len(prefix):])] = record(stored).value()
		}
		return nil
	})
	for rest, value := range found {
		if err == nil {
			err = visit(rest, value)
		}
	}
	return err
}

// Save implements state.Store.
func (s *Store) Save(ctx context.Context, saved []state.Entry) error {
	// bbolt splits a page only when it commits, so keys out of order take quadratic time.
	saved = slices.SortedStableFunc(slices.Values(saved), func(a, b state.Entry) int { return cmp.Compare(a.Key, b.Key) })
	return s.transact(ctx, s.db.Update, func(entries *bbolt.Bucket) error {
		now := s.now()
		for _, e := range saved {
			if old := record(entries.Get([]byte(e.Key))); old != nil && old.version() > e.Version {
				continue
			}
			if err := entries.Put([]byte(e.Key), newRecord(e.Version, e.SavedAt(now), e.Value)); err != nil {
				return err
			}
		}
		if now.Sub(s.swept) < time.Hour {
			return nil
		}
		s.swept = now
		return expire(entries, now.Add(-state.Expiry).UnixMilli())
	})
}

func expire(entries *bbolt.Bucket, before int64) error {
	var idle [][]byte
	err := entries.ForEach(func(key, stored []byte) error {
		if saved := record(stored).saved(); saved != 0 && saved < before {
			idle = append(idle, key)
		}
		return nil
	})
	for _, key := range idle {
		err = errors.Join(err, entries.Delete(key))
	}
	return err
}

// Claim implements state.Store.
func (s *Store) Claim(ctx context.Context, key string, value []byte) (held []byte, err error) {
	err = s.transact(ctx, s.db.Update, func(entries *bbolt.Bucket) error {
		stored := record(entries.Get([]byte(key)))
		if stored == nil {
			stored = newRecord(0, 0, value)
		}
		held = stored.value()
		return entries.Put([]byte(key), stored)
	})
	return held, err
}

// LoadWithin implements state.Store.
func (s *Store) LoadWithin(_ context.Context, keys []string, limit int) (values [][]byte) {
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
