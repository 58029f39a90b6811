package discover

import "time"

const (
	// sweepPolls makes a round of all files take at most 40 s.
	sweepPolls = int(40 * time.Second / Interval)
	// hurriedPolls makes it take 4 s after notifications were lost. As many files as a muted folder may have take one poll.
	hurriedPolls = int(4 * time.Second / Interval)
)

// sweep goes round its items, a few in each step, and drops those that are gone.
type sweep[T interface{ isGone() bool }] struct {
	items []T
	next  int
	owed  int // visits to make in a hurry
}

func (s *sweep[T]) add(item T) { s.items = append(s.items, item) }

func (s *sweep[T]) hurry() { s.owed = len(s.items) }

// step visits the next share of the items. It ends early if visit gives false.
func (s *sweep[T]) step(least int, visit func(T) bool) {
	share := max(least, len(s.items)/sweepPolls+1)
	if s.owed > 0 {
		share = max(share, len(s.items)/hurriedPolls, maxMutedFiles)
		s.owed -= share
	}
	share = min(share, len(s.items))
	for share > 0 && len(s.items) > 0 {
		s.next %= len(s.items)
		if item := s.items[s.next]; !item.isGone() {
			s.next++
			share--
			if !visit(item) {
				return
			}
			continue
		}
		last := len(s.items) - 1
		s.items[s.next] = s.items[last]
		clear(s.items[last:])
		s.items = s.items[:last]
	}
}
