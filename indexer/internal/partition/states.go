package partition

import (
	"bytes"
	"context"
	"crypto/sha256"
	"maps"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

const (
	// idleCheckpoints is how long a silent stream's state stays in memory.
	idleCheckpoints = 20
	// saveBytes bounds the states encoded at once.
	saveBytes = 2 << 20
)

// stream is a cached state.
type stream struct {
	state *regroup.Stream // nil if the store has none
	bound *pipeline.Stream
	size  int
	idle  uint8 // checkpoints since its last chunk
	// Whether it is in Owner's lists of these names.
	unsaved, unwritten bool
	// awaited says that the records in hand have chunks for it, so that it stays in the cache.
	awaited, leaving bool
}

// StatePrefix, then a stream's id, is the key of its state. It is a hash because
// group and topic names may be longer than a key.
func StatePrefix(group string, id source.Partition, generation string) string {
	digest := sha256.Sum256([]byte(group + "/" + id.String() + "\x00" + generation))
	return "stream/" + chunk.IDEncoding.EncodeToString(digest[:12]) + "/"
}

func (o *Owner) keyPrefix() string { return StatePrefix(o.Group, o.ID, o.committed.Generation) }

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

// save makes the chosen streams' documents durable, and then their states. A state
// saved before its documents would hide their bytes from the next owner.
func (o *Owner) save(ctx context.Context, chosen func(*stream) bool) error {
	o.writeOpen((*regroup.Stream).Flush, chosen)
	if err := o.writer.Drain(); err != nil {
		return err
	}
	defer o.endTurn()
	var entries []state.Entry
	size, prefix := 0, o.keyPrefix()
	for _, s := range o.unsaved {
		if !chosen(s) {
			continue
		}
		if err := o.expect(ctx, s.size); err != nil { // its encoding takes about as much again
			return err
		}
		plain, err := s.state.Snapshot().MarshalVT()
		if err != nil {
			return err
		}
		entries = append(entries, state.Entry{Key: prefix + s.bound.ID.String(), Version: s.state.Version(), Value: o.Seal.encrypt(plain)})
		s.unsaved = false
		if size += len(plain); size >= saveBytes {
			if err := o.Store.Save(ctx, entries); err != nil {
				return err
			}
			entries, size = nil, 0
		}
	}
	if o.unsaved = slices.DeleteFunc(o.unsaved, chosen); len(entries) == 0 {
		return nil
	}
	return o.Store.Save(ctx, entries)
}

func all(*stream) bool { return true }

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

// evict may drop only streams that are saved.
func (o *Owner) evict(due func(*stream) bool) {
	maps.DeleteFunc(o.streams, func(_ chunk.StreamID, s *stream) bool {
		if !due(s) {
			return false
		}
		o.resize(s, 0)
		return true
	})
}

// relieveCache drops an eighth of this owner's share of the cache, if the budget is spent and it
// holds more than that. Silent streams go first, and then always the same ones: where more streams
// write in turn than fit, dropping the least recent would drop each just before its next chunk.
func (o *Owner) relieveCache(ctx context.Context) error {
	share := o.Cache.share()
	if o.Cache.used.Load() <= o.Cache.Limit || int64(o.size) <= share {
		return nil
	}
	if len(o.unsaved) > 0 { // as at a checkpoint, their states would hide what a restored engine lacks
		if err := o.CheckStore(ctx); err != nil {
			return err
		}
	}
	ids := slices.SortedFunc(maps.Keys(o.streams), func(a, b chunk.StreamID) int { return bytes.Compare(a[:], b[:]) })
	excess := max(o.Cache.used.Load()-o.Cache.Limit, share/8)
	for _, silent := range []bool{true, false} {
		for _, id := range ids {
			if s := o.streams[id]; excess > 0 && !s.awaited && (s.idle > 1) == silent {
				s.leaving, excess = true, excess-int64(s.size)
			}
		}
	}
	leaving := func(s *stream) bool { return s.leaving }
	if err := o.save(ctx, leaving); err != nil {
		return err
	}
	o.evict(leaving)
	return nil
}
