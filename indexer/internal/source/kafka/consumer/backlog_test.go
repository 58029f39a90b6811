package consumer

import (
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

const testLimit = 32 << 20

// pauses holds the numbers of the paused partitions.
type pauses map[int32]bool

func (p pauses) PauseFetchPartitions(places map[string][]int32) map[string][]int32 {
	p[places["logs"][0]] = true
	return nil
}

func (p pauses) ResumeFetchPartitions(places map[string][]int32) { delete(p, places["logs"][0]) }

func queues(b *backlog, count int32) (all []*queue) {
	for number := range count {
		all = append(all, b.newQueue(source.Partition{Topic: "logs", Number: number}))
	}
	return all
}

func TestOnlyThePartitionThatFillsTheBacklogIsPaused(t *testing.T) {
	b, paused := newBacklog(testLimit), pauses{}
	all := queues(b, 3)
	flood, quiet := all[0], all[1]
	flood.give(fetched{bytes: 5 << 20})
	flood.give(fetched{bytes: 5 << 20})
	quiet.give(fetched{bytes: 1000})
	if b.mayPoll(false) {
		t.Fatal("a full backlog is not waited for")
	}
	if !b.wait(t.Context()) {
		t.Fatal("the wait failed")
	}
	b.pauseSlow(paused)
	if len(paused) != 1 || !paused[0] || !b.mayPoll(false) {
		t.Fatalf("paused %v; the others may be polled: %v", paused, b.mayPoll(false))
	}
	flood.done(flood.take())
	if !paused[0] {
		t.Fatal("it was resumed with records waiting")
	}
	last := flood.take()
	if paused[0] {
		t.Fatal("it is not resumed while it works on its last records")
	}
	flood.done(last)
	quiet.done(quiet.take())
	if b.flowing != 0 || b.paused != 0 {
		t.Fatalf("%d and %d bytes are still counted", b.flowing, b.paused)
	}
}

func TestAPartitionThatIsGivenUpLeavesNoPauseBehind(t *testing.T) {
	b, paused := newBacklog(testLimit), pauses{}
	q := queues(b, 1)[0]
	q.give(fetched{bytes: testLimit})
	b.mayPoll(true)
	b.pauseSlow(paused)
	if !paused[0] {
		t.Fatal("it was not paused")
	}
	q.close()
	q.give(fetched{bytes: testLimit})
	if len(paused) > 0 || b.flowing != 0 || b.room() != testLimit {
		t.Fatalf("paused %v, with %d bytes counted and room for %d", paused, b.flowing, b.room())
	}
}

// The partitions get stuck one after the other, which is the worst case: each takes all the room that it finds.
func TestStuckPartitionsLeaveRoomUpToACeiling(t *testing.T) {
	const batch = 1 << 20
	b, paused := newBacklog(testLimit), pauses{}
	for _, q := range queues(b, 200) {
		for !paused[q.id.Number] && b.mayPoll(true) {
			size := max(int64(fetchBytes(b.room()))*6, batch)
			b.pauseSlow(paused)
			q.give(fetched{bytes: size})
		}
	}
	if held := b.flowing + b.paused; len(paused) < 18 || held > 2*testLimit+batch {
		t.Fatalf("polling stopped with %d partitions paused and %d bytes held", len(paused), held)
	}
}
