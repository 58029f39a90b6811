package state

import (
	"context"
	"strconv"
	"sync"
)

// slotsPerLoad is how many slots one request reads ahead.
const slotsPerLoad = 128

// slots is a list in the store that only grows: each numbered slot belongs for ever
// to whoever claimed it first. So all who judge by its beginning reach the same decision.
type slots struct {
	key    string // before each slot's number
	decode func([]byte) (slot, error)

	mu      sync.Mutex // never held over a call to the store
	read    int
	first   map[string]int   // the first slot of each name
	charged map[string][]int // the slots of each owner, in order
}

// slot is a name that was admitted, and the owners whose quotas paid for it.
type slot struct {
	name   string
	owners []string
}

// quota ends the list, for one owner, after the slot with which that owner reached the limit.
type quota struct {
	owner string
	limit int
}

// application asks for a name among the first limit slots. If one is free, it is claimed with the value.
type application struct {
	name   string
	value  []byte
	limit  int
	quotas []quota
}

// admit reads and claims slots until they decide the application. Callers that
// meet at a slot each ask the store, which gives them all the same holder.
func (s *slots) admit(ctx context.Context, store Claimer, a application) (bool, error) {
	for {
		admitted, decided, next := s.judge(a)
		if decided {
			return admitted, nil
		}
		if ctx.Err() != nil {
			return false, context.Cause(ctx)
		}
		held, err := s.fetch(ctx, store, next, a)
		if err == nil {
			err = s.add(next, held)
		}
		if err != nil {
			return false, err
		}
	}
}

// judge decides by the slots read so far, or gives the next one to read. It ignores those past the
// application's limit and quotas, so that the decision does not depend on how many have been read.
func (s *slots) judge(a application) (admitted, decided bool, next int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	end := a.limit
	for _, q := range a.quotas {
		if owned := s.charged[q.owner]; len(owned) >= q.limit {
			end = min(end, owned[q.limit-1]+1)
		}
	}
	at, found := s.first[a.name]
	return found && at < end, found || s.read >= end, s.read
}

// fetch gives the values of one or more slots from a number on, and claims the first if it is free.
func (s *slots) fetch(ctx context.Context, store Claimer, from int, a application) ([][]byte, error) {
	keys := make([]string, min(slotsPerLoad, a.limit-from))
	for i := range keys {
		keys[i] = s.key + strconv.Itoa(from+i)
	}
	held, err := store.Load(ctx, keys)
	if err == nil && held[0] == nil {
		held[0], err = store.Claim(ctx, keys[0], a.value)
	}
	return held, err
}

// add takes the values up to the first free slot, except those that another caller has added meanwhile.
func (s *slots) add(from int, held [][]byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; s.read-from < len(held) && held[s.read-from] != nil; s.read++ {
		next, err := s.decode(held[s.read-from])
		if err != nil {
			return err
		}
		if _, found := s.first[next.name]; !found {
			s.first[next.name] = s.read
		}
		for _, owner := range next.owners {
			s.charged[owner] = append(s.charged[owner], s.read)
		}
	}
	return nil
}
