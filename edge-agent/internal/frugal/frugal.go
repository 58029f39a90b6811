// Package frugal sets the Go runtime up for a program that is a guest on its host.
package frugal

import (
	"os"
	"runtime"
	"runtime/debug"
)

// gcPercent can be low, since shipping makes little garbage.
const gcPercent = 25

// Tune leaves alone what the environment sets.
func Tune() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	// Reading and compressing take turns, so further threads would only wake each other and hold caches.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	loosenTimers()
}
