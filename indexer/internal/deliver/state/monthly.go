package state

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// upgradeDays is how long indexers that know no monthly limits may run beside this release.
const upgradeDays = 7

// monthlyKey holds the moment from which limits are monthly for the store as a whole. Each group's has a key below it.
const monthlyKey = "monthly"

// moment is the value under such a key. It is a stored format.
type moment struct {
	versioned
	Since time.Time `json:"since,omitzero"`
}

// MonthlySince gives the read time from which the group's limits on index names are
// monthly. Earlier chunks have one list of values for life, and no limit on dates.
// The first release files every chunk so, and whoever reads a chunk again must
// file it in the same place. The time is zero where that release has never run.
//
// The first call settles it for good. That must come before this release stores
// rules or prefixes, which would be taken for the first release's.
func (a *Admission) MonthlySince(ctx context.Context) (time.Time, error) {
	if since := a.since.Load(); since != nil {
		return *since, nil
	}
	if ctx.Err() != nil {
		return time.Time{}, context.Cause(ctx)
	}
	// A new group may read again what another wrote, so it takes the store's moment.
	// One that has run already is upgraded in its own time.
	since, err := a.settle(ctx, monthlyKey, rulesKey(""), time.Time{})
	if err == nil {
		since, err = a.settle(ctx, Key(monthlyKey, a.Group), prefixKey(a.Group), since)
	}
	if err != nil {
		return since, err
	}
	a.since.CompareAndSwap(nil, &since)
	return *a.since.Load(), nil
}

// settle gives the moment under a key, and stores one if there is none yet. A key that begins with traces shows
// that the first release has run, and then the moment leaves time for the upgrade. Otherwise it is the one given.
func (a *Admission) settle(ctx context.Context, key, traces string, otherwise time.Time) (time.Time, error) {
	held, err := a.Store.Load(ctx, []string{key})
	if err == nil && held[0] == nil {
		held[0], err = a.propose(ctx, key, traces, otherwise)
	}
	var settled moment
	if err == nil {
		err = decode(held[0], &settled)
	}
	return settled.Since, err
}

func (a *Admission) propose(ctx context.Context, key, traces string, since time.Time) ([]byte, error) {
	used, err := mayHold(ctx, a.Store, traces)
	if err != nil {
		return nil, err
	}
	if used { // It is a midnight, since routers remember their decisions by the day.
		since = time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, upgradeDays+1)
	}
	value, _ := json.Marshal(moment{versioned{formatVersion}, since}) // plain fields cannot fail
	return a.Store.Claim(ctx, key, value)
}

// mayHold reports whether some key begins with the prefix. If the store cannot be scanned, one may.
func mayHold(ctx context.Context, store Claimer, prefix string) (found bool, err error) {
	err = store.Scan(ctx, prefix, func(string, []byte) error {
		found = true
		return nil
	})
	if errors.Is(err, errReadOnly) {
		return true, nil
	}
	return found, err
}
