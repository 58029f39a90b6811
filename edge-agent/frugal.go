package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Shipping makes little garbage, so the heap needs little room to grow between collections.
const (
	leastPercent, usualPercent, mostPercent = 8, 25, 60
	// A small heap gets leastRoom, since each collection has a fixed cost.
	leastRoom, mostRoom = 5 << 18, 6 << 20
)

// tuneRuntime sets Go up for a program that is a guest on its host. It leaves alone what the environment sets.
func tuneRuntime() {
	if os.Getenv("GOGC") == "" {
		pace(struct{}{})
	}
	// Reading and compressing take turns, so further threads would only wake each other and hold caches.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	loosenTimers()
}

// pace runs after each collection. With many files the heap is nearly all their records, which are never garbage.
func pace(struct{}) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	live := samples[0].Value.Uint64() + 1
	room := max(leastRoom, min(mostRoom, live*usualPercent/100))
	debug.SetGCPercent(int(max(leastPercent, min(mostPercent, 100*room/live))))
	runtime.AddCleanup(new(*byte), pace, struct{}{})
}
