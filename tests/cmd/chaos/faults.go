package main

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

// target is a part of the pipeline. Its faults come one after another, and overlap those of other targets.
type target struct {
	kind   string
	count  int
	faults []fault
	// away, if set, bounds how many targets of the kind are under a fault at once.
	away chan struct{}
}

// fault is begun, lasts for a time between its bounds, and is ended.
type fault struct {
	name              string
	begin, end        func()
	shortest, longest time.Duration
}

func (r *run) targets(ctx context.Context) (targets []target) {
	for _, agent := range r.agents {
		targets = append(targets, target{kind: "agent", count: r.agentFaults, faults: r.programFaults(agent, "SIGSTOP", time.Second)})
	}
	away := make(chan struct{}, len(r.indexers)-1)
	for _, indexer := range r.indexers {
		faults := r.programFaults(indexer, "SIGSTOP past the session timeout", sessionTimeout+time.Second)
		targets = append(targets, target{kind: "indexer", count: r.indexerFaults, faults: faults, away: away})
	}
	return append(targets,
		target{kind: "Kafka link", count: r.linkFaults, faults: linkFaults(r.rig.KafkaLink)},
		target{kind: "engine link", count: r.linkFaults, faults: linkFaults(r.rig.EngineLink)},
		target{kind: "broker", count: r.brokerRestarts, faults: r.serverFaults(ctx, r.set.Kafka())},
		target{kind: "engine", count: r.engineRestarts, faults: r.serverFaults(ctx, r.set.Search())})
}

func (r *run) programFaults(p *harness.Program, freeze string, frozen time.Duration) []fault {
	start := func() { p.Start() }
	// Signal fails the run if the program has ended by itself.
	end := func(signal syscall.Signal) func() {
		return func() {
			p.Signal(signal)
			_ = p.Wait() // a server may be away, so even SIGTERM need not end well
		}
	}
	kill := fault{"kill -9", end(syscall.SIGKILL), start, 0, 3 * time.Second}
	return []fault{
		kill,
		{freeze, p.Freeze, p.Thaw, frozen, frozen + 3*time.Second},
		kill,
		{"SIGTERM", end(syscall.SIGTERM), start, 0, 5 * time.Second},
	}
}

func linkFaults(link *harness.Link) []fault {
	return []fault{
		{"cut", link.Cut, func() {}, 0, 0},
		{"down", link.Down, link.Up, 0, 2 * time.Second},
		{"slow", func() { link.Slow(150 * time.Millisecond) }, func() { link.Slow(0) }, time.Second, 4 * time.Second},
		{"replies lost", func() { link.LoseReplies(true) }, func() { link.LoseReplies(false) }, 300 * time.Millisecond, 1500 * time.Millisecond},
	}
}

func (r *run) serverFaults(ctx context.Context, server *servers.Server) []fault {
	start := func() { r.clock.standStillFor(func() { r.rig.Must(server.Start(ctx)) }) }
	return []fault{{"kill -9 and restart", func() { r.rig.Must(server.Kill()) }, start, time.Second, 4 * time.Second}}
}

// harass gives each fault an equal slot of the run, and begins it somewhere in the slot's first two thirds.
func (r *run) harass(ctx context.Context, t target, random *rand.Rand) {
	slot, first := r.duration/time.Duration(t.count), random.IntN(len(t.faults))
	for i := range t.count {
		f := t.faults[(first+i)%len(t.faults)]
		if !r.clock.waitUntil(ctx, slot*time.Duration(i)+between(random, slot/10, slot*2/3)) {
			return
		}
		r.inflict(ctx, t, f, between(random, f.shortest, f.longest))
	}
}

func (r *run) inflict(ctx context.Context, t target, f fault, length time.Duration) {
	if t.away != nil {
		t.away <- struct{}{}
		defer func() { <-t.away }()
	}
	f.begin()
	if sleep(ctx, length) {
		f.end()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults[t.kind+": "+f.name]++
	if total := r.totalFaults(); total%20 == 0 {
		r.say("%d faults so far", total)
	}
}

func (r *run) totalFaults() (total int) {
	for _, count := range r.faults {
		total += count
	}
	return total
}

func (r *run) faultTable() string {
	var table strings.Builder
	for _, name := range slices.Sorted(maps.Keys(r.faults)) {
		fmt.Fprintf(&table, "%6d  %s\n", r.faults[name], name)
	}
	return fmt.Sprintf("%s\n%d faults", &table, r.totalFaults())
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
