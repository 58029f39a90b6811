package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Shipping makes little garbage, so the heap needs little room to grow between collections.
const (
	mostPercent, leastPercent = 25, 8
	room                      = 6 << 20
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
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(leastPercent, min(mostPercent, 100*room/(live[0].Value.Uint64()+1)))))
	runtime.AddCleanup(new(*byte), pace, struct{}{})
}
