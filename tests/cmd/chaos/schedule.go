package main

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// target is a part of the pipeline. Its faults come one after another, and overlap those of other targets.
type target struct {
	name   string
	faults []fault
	// rounds is how often each of the faults comes.
	rounds int
	// inOrder makes a round begin with the first fault, and not with one that the seed picks.
	inOrder bool
}

// fault is begun, lasts for a time between its bounds, and is ended, unless it has no end.
type fault struct {
	// kind is what --faults selects it by.
	kind, name        string
	begin, end        func()
	shortest, longest time.Duration
	// turn, if set, waits until the fault may begin, and gives the function to call after it.
	turn func(context.Context) (done func(), err error)
}

// harass gives each fault an equal slot of the run, and begins it somewhere in the slot's first two thirds.
func (r *run) harass(ctx context.Context, t target, random *rand.Rand) {
	faults := slices.DeleteFunc(t.faults, func(f fault) bool { return !r.chosen(f.kind) })
	if len(faults) == 0 {
		return
	}
	count, first := t.rounds*len(faults), random.IntN(len(faults))
	if t.inOrder {
		first = 0
	}
	slot := r.duration / time.Duration(count)
	for i := range count {
		f := faults[(first+i)%len(faults)]
		due, length := slot*time.Duration(i)+between(random, slot/10, slot*2/3), between(random, f.shortest, f.longest)
		if !r.clock.waitUntil(ctx, due) || !f.inflict(ctx, length) {
			return
		}
		if total := r.tally.add(t.name + ": " + f.name); total%20 == 0 {
			r.say("%d faults so far", total)
		}
	}
}

// inflict says whether the run goes on.
func (f fault) inflict(ctx context.Context, length time.Duration) bool {
	if f.turn != nil {
		done, err := f.turn(ctx)
		if err != nil {
			return false
		}
		defer done()
	}
	f.begin()
	if !sleep(ctx, length) {
		return false
	}
	if f.end != nil {
		f.end()
	}
	return true
}

// tally counts the faults that have run to their end.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
	total  int
}

func (t *tally) add(name string) (total int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[name]++
	t.total++
	return t.total
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var table strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&table, "%6d  %s\n", t.counts[name], name)
	}
	return fmt.Sprintf("%s\n%d faults", &table, t.total)
}

func between(random *rand.Rand, shortest, longest time.Duration) time.Duration {
	return shortest + time.Duration(random.Int64N(int64(longest-shortest)+1))
}

// sleep says whether the run goes on.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return ctx.Err() == nil
}

// await repeats a step that other faults may spoil, until it succeeds.
func await(ctx context.Context, rig *harness.Rig, what string, step func() error) {
	deadline := time.Now().Add(rig.Patience)
	for err := step(); err != nil; err = step() {
		if time.Now().After(deadline) || !sleep(ctx, 300*time.Millisecond) {
			rig.T.Fatalf("gave up waiting for %s: %v", what, err)
		}
	}
}

// awaitLog does something to the programs, and returns once each has logged the text since.
func awaitLog(ctx context.Context, rig *harness.Rig, text string, do func(*harness.Program), programs ...*harness.Program) {
	logged := map[*harness.Program]int{}
	for _, p := range programs {
		logged[p] = len(p.Log())
		do(p)
	}
	for _, p := range programs {
		await(ctx, rig, p.Name, func() error {
			if !strings.Contains(p.Log()[logged[p]:], text) {
				return fmt.Errorf("it has not logged %q", text)
			}
			return nil
		})
	}
}
