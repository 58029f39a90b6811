package partition

import (
	"context"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// mostReadAhead bounds the states that are asked for at once.
const mostReadAhead = 500

// readAhead holds an earlier reader's states of the streams in hand, so that a replay makes no request for each file.
// It is emptied once they have been fed, since the live indexers go on changing those states.
type readAhead struct {
	// arrivals are still to be fed.
	arrivals []arrival
	// answers has the store's latest for each key prefix. A stream with no state has nil.
	answers map[string]map[chunk.StreamID][]byte
	// fitted, unless it is 0, is how many states an answer had room for.
	fitted int
}

// loadEarlier gives a stream's stored state under another reader's key prefix, or nil.
func (c *cache) loadEarlier(ctx context.Context, prefix string, id chunk.StreamID) ([]byte, error) {
	ahead := &c.ahead
	if value, loaded := ahead.answers[prefix][id]; loaded {
		return value, nil
	}
	ids, keys := []chunk.StreamID{id}, []string{prefix + id.String()}
	for _, a := range ahead.arrivals {
		if len(ids) == mostReadAhead || len(ids) == ahead.fitted {
			break
		}
		if a.id != id && c.streams[a.id].State == nil {
			ids = append(ids, a.id)
			keys = append(keys, prefix+a.id.String())
		}
	}
	values, err := c.loadSome(ctx, keys)
	if err != nil {
		return nil, err
	}
	if len(values) < len(keys) {
		ahead.fitted = len(values)
	}
	if len(values) > 1 { // A value that comes alone may be too large to keep.
		if ahead.answers == nil {
			ahead.answers = map[string]map[chunk.StreamID][]byte{}
		}
		ahead.answers[prefix] = map[chunk.StreamID][]byte{}
		for i, value := range values {
			ahead.answers[prefix][ids[i]] = value
		}
	}
	return values[0], nil
}
