package main

import (
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// timing is the CPU that a command took, and the least that the same work could take.
type timing struct{ cpu, floor time.Duration }

// tenfold prints a row of one measurement at a tenth of size and at size, each with its own seed.
// A growth of 1 is linear.
func (b *bench) tenfold(label string, size int, measure func(b *bench, size int) timing) {
	b.repeat(label, func(b *bench) []figure {
		var timings [2]timing
		for i, part := range []int{max(1, size/10), size} {
			reseeded, options := *b, *b.options
			options.Seed += uint64(i)
			reseeded.options = &options
			harness.Must(b, reseeded.scope(func(b *bench) { timings[i] = measure(b, part) }))
		}
		small, large := timings[0], timings[1]
		return []figure{
			{"a tenth, CPU ms", small.cpu.Seconds() * 1e3}, {"whole, CPU ms", large.cpu.Seconds() * 1e3}, {"growth", large.cpu.Seconds() / small.cpu.Seconds() / 10},
			{"floor, CPU ms", large.floor.Seconds() * 1e3}, {"times the floor", large.cpu.Seconds() / large.floor.Seconds()},
		}
	})
}
