package partition

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// withStates calls feed for each record with its stream, and keeps the cache within its budget meanwhile.
func (c *cache) withStates(ctx context.Context, arrivals []arrival, feed func(s *stream, record int) error) error {
	defer c.share.endTurn()
	var ready, missing []arrival
	for _, a := range arrivals {
		if c.streams[a.id] != nil {
			ready = append(ready, a)
		} else {
			missing = append(missing, a)
		}
	}
	for {
		if err := c.feedCached(ctx, ready, feed); err != nil || len(missing) == 0 {
			return err
		}
		loaded, err := c.load(ctx, missing)
		if err != nil {
			return err
		}
		ready, missing = missing[:loaded], missing[loaded:]
	}
}

func (c *cache) feedCached(ctx context.Context, arrivals []arrival, feed func(*stream, int) error) error {
	for _, a := range arrivals {
		c.streams[a.id].awaited = true
	}
	fed := 0 // This is the size of the streams fed since the cache last made room.
	defer func() { c.ahead = readAhead{} }()
	for i, a := range arrivals {
		s := c.streams[a.id]
		c.ahead.arrivals = arrivals[i:]
		for _, record := range a.records {
			if err := feed(s, record); err != nil {
				return err
			}
		}
		s.awaited = false
		fed += s.size
		// Making room waits for the output, so it is put off until it can free a good part of the share.
		if c.share.hasTurn || c.share.isLarge(fed) || i == len(arrivals)-1 {
			if err := c.makeRoom(ctx); err != nil {
				return err
			}
			c.share.endTurn()
			c.share.groupGrowth = 0
			fed = 0
		}
	}
	return nil
}

// get gives any stream, which stays in the cache until that next makes room.
func (c *cache) get(ctx context.Context, id chunk.StreamID) (_ *stream, err error) {
	if c.streams[id] == nil {
		_, err = c.load(ctx, []arrival{{id: id}})
	}
	return c.streams[id], err
}

// load brings the streams of the first arrivals into the cache, at least one, and says how many.
func (c *cache) load(ctx context.Context, arrivals []arrival) (int, error) {
	const atFirst = 16
	c.loadCount = cmp.Or(c.loadCount, atFirst)
	keys := make([]string, min(len(arrivals), c.loadCount))
	prefix := c.keyPrefix()
	for i := range keys {
		keys[i] = prefix + arrivals[i].id.String()
	}
	values, err := c.loadSome(ctx, keys)
	if err != nil {
		return 0, err
	}
	if len(values) < len(keys) {
		c.loadCount = len(values)
	} else {
		c.loadCount = max(c.loadCount, 2*len(values))
	}
	for i, value := range values {
		if c.streams[arrivals[i].id] != nil {
			continue // It has been loaded meanwhile, as another's predecessor.
		}
		s, size := &stream{id: arrivals[i].id}, cacheOverhead
		if value != nil {
			s.State, err = c.cipher.Open(value)
			if err != nil {
				return 0, fmt.Errorf("cannot open the state %s: %w", keys[i], err)
			}
			size += s.State.Size()
		}
		c.streams[arrivals[i].id] = s
		c.resize(s, size)
	}
	return len(values), nil
}

// loadSome gives the values of the first keys: those that fit in the owner's share. If not even one does, it waits for a turn and loads that one.
func (c *cache) loadSome(ctx context.Context, keys []string) ([][]byte, error) {
	// Opening a state takes several times its stored size.
	const expansion, least = 8, 64 << 10
	if values := c.store.LoadWithin(ctx, keys, int(max(c.share.size()/expansion, least))); len(values) > 0 {
		return values, nil
	}
	if err := c.share.takeTurn(ctx); err != nil {
		return nil, err
	}
	return c.store.Load(ctx, keys[:1])
}
