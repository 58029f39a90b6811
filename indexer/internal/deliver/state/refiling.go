package state

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// trustRefilings is how long answers are remembered. One that an index still exists is soon out of date.
const trustRefilings = 2 * time.Second

// refilings are the answers since a time, as all events of a chunk ask alike.
type refilings struct {
	since   time.Time
	answers sync.Map
}

// Refile implements route.Admission. An index that still exists takes its events, as it may hold them already.
// Once it is given up or deleted they are nowhere, and the first indexer to meet them settles their day for all.
func (a *Admission) Refile(ctx context.Context, arrival route.Arrival) (route.Refiling, error) {
	if a.Indices == nil {
		return route.Refiling{}, nil
	}
	recent := a.refilings.Load()
	if recent == nil || time.Since(recent.since) > trustRefilings {
		recent = &refilings{since: time.Now()}
		a.refilings.Store(recent)
	}
	if known, ok := recent.answers.Load(arrival); ok {
		return known.(route.Refiling), nil
	}
	if ctx.Err() != nil {
		return route.Refiling{}, context.Cause(ctx)
	}
	answer, err := a.settleRefiling(ctx, arrival)
	if err == nil {
		recent.answers.Store(arrival, answer)
	}
	return answer, err
}

func (a *Admission) settleRefiling(ctx context.Context, arrival route.Arrival) (route.Refiling, error) {
	key := fmt.Sprintf("%s/%s/%d", Key("refiled", arrival.Index), arrival.Stream, arrival.ReadDay)
	held, err := a.Store.Load(ctx, []string{key, expiredKey(arrival.Index)})
	if err != nil {
		return route.Refiling{}, err
	}
	if held[0] == nil {
		// A command looks even for an index that was given up, since a promote may have brought it back.
		if givenUp := held[1] != nil; !givenUp || a.Revisits {
			id, err := a.Indices.Identify(ctx, arrival.Index)
			if err != nil || id != "" {
				return route.Refiling{}, err
			}
		}
		if a.Revisits {
			return route.Refiling{Gone: true}, nil
		}
		today, _ := json.Marshal(moment{versioned{formatVersion}, time.Now().UTC().Truncate(24 * time.Hour)}) // plain fields cannot fail
		if held[0], err = a.Store.Claim(ctx, key, today); err != nil {
			return route.Refiling{}, err
		}
	}
	var settled moment
	err = decode(held[0], &settled)
	return route.Refiling{Day: settled.Since}, err
}
