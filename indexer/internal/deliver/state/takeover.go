package state

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// Takeover is the route.Admission of a promote, whose documents become the live ones. It first goes over records that
// the live indexers have finished, and leaves out what retention has deleted since. After CatchUp it answers as they do.
type Takeover struct {
	*Admission
	revisit  *Admission
	caughtUp atomic.Bool
	// refiled has "stream/day" for each stream and read day whose events the live indexers have refiled.
	refiled map[string]bool
}

// NewTakeover must be called once the offsets are known up to which the live indexers have finished.
func NewTakeover(ctx context.Context, live *Admission) (*Takeover, error) {
	t := &Takeover{
		Admission: live, refiled: map[string]bool{},
		revisit: &Admission{Store: live.Store, Group: live.Group, Indices: live.Indices, Revisits: true},
	}
	return t, live.Store.Scan(ctx, "refiled/", func(rest string, _ []byte) error {
		_, streamAndDay, _ := strings.Cut(rest, "/")
		t.refiled[streamAndDay] = true
		return nil
	})
}

// CatchUp says that the live indexers may not have met the records that come next.
func (t *Takeover) CatchUp() { t.caughtUp.Store(true) }

// Refile implements route.Admission. Events that were refiled stay so, though new rules may name another index for them.
func (t *Takeover) Refile(ctx context.Context, a route.Arrival) (route.Refiling, error) {
	if t.caughtUp.Load() || len(t.refiled) > 0 && t.refiled[fmt.Sprintf("%s/%d", a.Stream, a.ReadDay)] {
		return t.Admission.Refile(ctx, a)
	}
	return t.revisit.Refile(ctx, a)
}
