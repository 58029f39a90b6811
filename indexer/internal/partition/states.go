package partition

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"sync/atomic"

	"github.com/tailrace-logs/tailrace/indexer/internal/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/indexer/internal/render"
	"github.com/tailrace-logs/tailrace/internal/chunk"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

const (
	// idleCheckpoints is how long a silent stream's state stays in memory.
	idleCheckpoints = 20
	// saveBytes bounds the states encoded at once.
	saveBytes = 2 << 20
)

// CacheBudget bounds the stream states that all owners hold in memory.
type CacheBudget struct {
	Limit        int64
	used, owners atomic.Int64
}

// stream is a cached state.
type stream struct {
	state *regroup.Stream // nil if the store has none
	bound *render.Stream
	size  int
	idle  uint8 // checkpoints since its last chunk
	// Whether it is in Owner's lists of these names.
	unsaved, unwritten bool
}

// StatePrefix, then a stream's id, is the key of its state. It is a hash because
// group and topic names may be longer than a key.
func StatePrefix(group string, id ID, generation string) string {
	digest := sha256.Sum256([]byte(group + "/" + id.String() + "\x00" + generation))
	return "stream/" + chunk.IDEncoding.EncodeToString(digest[:12]) + "/"
}

func (o *Owner) keyPrefix() string { return StatePrefix(o.group, o.id, o.committed.Generation) }

// load brings the streams into the cache.
func (o *Owner) load(ctx context.Context, ids []chunk.StreamID) error {
	var keys []string
	var wanted []*stream
	prefix := o.keyPrefix()
	for _, id := range ids {
		if o.streams[id] == nil {
			s := &stream{}
			o.streams[id] = s
			keys, wanted = append(keys, prefix+id.String()), append(wanted, s)
			o.resize(s, cacheOverhead)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	values, err := o.Store.Load(ctx, keys)
	if err != nil {
		return err
	}
	for i, value := range values {
		if value == nil {
			continue
		}
		if wanted[i].state, err = o.Seal.Open(value); err != nil {
			return fmt.Errorf("cannot open the state %s: %w", keys[i], err)
		}
	}
	return nil
}

// Open reads a stored state.
func (s *Seal) Open(value []byte) (*regroup.Stream, error) {
	plain, err := s.decrypt(value)
	if err != nil {
		return nil, err
	}
	var state statepb.Stream
	if err := state.UnmarshalVT(plain); err != nil {
		return nil, err
	}
	return regroup.Restore(&state)
}

func (o *Owner) save(ctx context.Context) error {
	var entries []output.Entry
	size, prefix := 0, o.keyPrefix()
	for i, s := range o.unsaved {
		plain, err := s.state.Snapshot().MarshalVT()
		if err != nil {
			return err
		}
		entries = append(entries, output.Entry{Key: prefix + s.bound.ID.String(), Version: s.state.Version(), Value: o.Seal.encrypt(plain)})
		s.unsaved = false
		if size += len(plain); size >= saveBytes || i == len(o.unsaved)-1 {
			if err := o.Store.Save(ctx, entries); err != nil {
				return err
			}
			entries, size = nil, 0
		}
	}
	o.unsaved = nil
	return nil
}

// cacheOverhead is a stream's map entry, binding and encoded constant fields, apart from its origin.
const cacheOverhead = 400

// touch notes that a stream was fed.
func (o *Owner) touch(s *stream) {
	if s.idle = 0; !s.unsaved {
		s.unsaved, o.unsaved = true, append(o.unsaved, s)
	}
	if !s.unwritten && s.state.Unwritten() {
		s.unwritten, o.unwritten = true, append(o.unwritten, s)
	}
	o.resize(s, cacheOverhead+2*len(s.bound.Origin)+s.state.Size())
}

func (o *Owner) resize(s *stream, size int) {
	if grown := size - s.size; grown != 0 {
		s.size, o.size = size, o.size+grown
		o.Cache.used.Add(int64(grown))
	}
}

// evict may be called only just after a checkpoint, when every state is saved.
func (o *Owner) evict(due func(*stream) bool) {
	maps.DeleteFunc(o.streams, func(_ chunk.StreamID, s *stream) bool {
		if !due(s) {
			return false
		}
		o.resize(s, 0)
		return true
	})
}

// relieveCache empties this owner's cache if the budget is spent and it holds more than its share.
func (o *Owner) relieveCache(ctx context.Context) error {
	if o.Cache.used.Load() <= o.Cache.Limit || int64(o.size)*o.Cache.owners.Load() <= o.Cache.Limit {
		return nil
	}
	return o.checkpointAndForget(ctx)
}

func (o *Owner) checkpointAndForget(ctx context.Context) error {
	if err := o.Checkpoint(ctx); err != nil {
		return err
	}
	o.evict(func(*stream) bool { return true })
	return nil
}
