package bulk

import (
	"cmp"
	"slices"
)

// quietBytes is the most that a sender may have in the queue and in flight, and still count as quiet.
const quietBytes = 256 << 10

// lane says which operations may share a request, since a request is as slow as its slowest
// shard and all of its bytes. Retries, state and quiet senders each keep to their own.
type lane struct{ retried, state, quiet bool }

// sender is the partition that a job is from.
type sender struct {
	unsent, inFlight int // bytes
	// quietInFlight counts its pieces in quiet requests.
	quietInFlight int
	// failing says that some of what was last answered must be tried again.
	failing bool
}

// senders has an entry for each partition that has written.
type senders map[string]*sender

func (all senders) named(name string) *sender {
	if name == "" {
		return &sender{}
	}
	if all[name] == nil {
		all[name] = &sender{}
	}
	return all[name]
}

// lane puts the new jobs of a sender whose writes are failing with the retries, as they will likely fail too.
func (j *job) lane() lane {
	l := j.asked
	l.retried = l.retried || j.sender.failing
	return l
}

// sendable gives the waiting jobs that may go now, first those whose senders have the least in flight.
//
// Quiet requests have as many places as the others, and a sender is in one of them at a time,
// so that one whose requests hang cannot take them all. Retries may take half of either.
func (q *queue) sendable() (ready []*job) {
	all, retries := map[bool]int{}, map[bool]int{}
	for r := range q.inFlight {
		all[r.quiet]++
		if r.retried {
			retries[r.quiet]++
		}
	}
	for _, j := range q.waiting {
		switch l := j.lane(); {
		case all[l.quiet] >= q.limits.maxInFlight:
		case l.retried && retries[l.quiet] >= (q.limits.maxInFlight+1)/2:
		case l.quiet && j.sender.quietInFlight > 0:
		default:
			ready = append(ready, j)
		}
	}
	slices.SortStableFunc(ready, func(a, b *job) int { return cmp.Compare(a.sender.inFlight, b.sender.inFlight) })
	return ready
}
