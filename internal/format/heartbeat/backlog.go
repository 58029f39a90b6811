package heartbeat

import (
	"slices"
	"time"
)

const maxMarks = 64

// BacklogAge tells how long the oldest item of a queue has waited, from the queue's counts alone.
// It remembers when the count of added items reached which value. Its zero value is ready.
type BacklogAge struct{ marks []mark }

type mark struct {
	at    time.Time
	added int64
}

// Observe takes how many items were ever added and ever taken. It returns how long
// the oldest that is left is known to have waited, which may be less than the truth but never more.
func (c *BacklogAge) Observe(now time.Time, added, taken int64) time.Duration {
	for i := range c.marks {
		c.marks[i].added = min(c.marks[i].added, added) // items may be withdrawn
	}
	c.marks = slices.DeleteFunc(c.marks, func(m mark) bool { return m.added <= taken })
	if len(c.marks) == maxMarks { // every other mark is dropped, to bound the memory
		for i := range maxMarks / 2 {
			c.marks[i] = c.marks[2*i]
		}
		c.marks = c.marks[:maxMarks/2]
	}
	if added <= taken {
		return 0
	}
	if len(c.marks) == 0 || added > c.marks[len(c.marks)-1].added {
		c.marks = append(c.marks, mark{now, added})
	}
	return now.Sub(c.marks[0].at)
}
