package health

import (
	"cmp"
	"slices"
	"strings"
)

// failingShare makes a source failing when one in so many of its events fails or does not fit.
// That catches one broken host among a hundred that share the source's name.
const failingShare = 100

func (c *Counts) add(other Counts) {
	c.Events += other.Events
	c.Failed += other.Failed
	c.Dropped += other.Dropped
	c.Misfits += other.Misfits
	c.Untimed += other.Untimed
}

func (c *Counts) faults() uint64 { return c.Failed + c.Misfits }

// isFailing leaves out dropped events, which would hide the failures among the few that a filter keeps.
func (c *Counts) isFailing() bool {
	return c.faults() > 0 && c.faults()*failingShare+c.Dropped >= c.Events
}

// isBroken says that at least half of the kept events went wrong, which a stray line among others does not explain.
func (c *Counts) isBroken() bool {
	return c.faults() > 0 && 2*c.faults()+c.Dropped >= c.Events
}

func addStep(steps map[string]uint64, step string, count uint64) map[string]uint64 {
	if steps == nil {
		steps = map[string]uint64{}
	}
	steps[step] += count
	return steps
}

// add shares no memory with the other source that it could change.
func (s *Source) add(other Source) {
	s.Counts.add(other.Counts)
	for step, count := range other.Steps {
		s.Steps = addStep(s.Steps, step, count)
	}
	s.Samples = append(s.Samples, other.Samples...)
	slices.SortStableFunc(s.Samples, func(a, b Sample) int { return b.Time.Compare(a.Time) })
	s.Samples = s.Samples[:min(len(s.Samples), maxSamples)]
}

// trueFirst orders what has a property before what lacks it.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// byConcern orders sources: the failing ones first, then by their faults, then by name.
func byConcern(a, b *Source) int {
	return cmp.Or(trueFirst(a.isFailing(), b.isFailing()), cmp.Compare(b.faults(), a.faults()), strings.Compare(a.Name, b.Name))
}
