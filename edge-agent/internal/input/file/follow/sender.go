package follow

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
)

type lane = ship.Lane[*stream, piece]

// sender owns the follower's lanes, one for each topic, and decides when a stream may have its turn in one.
type sender struct {
	*follower
	via      *ship.Shipper // the one that the lanes belong to
	lanes    []*lane
	oldLanes map[string]*lane // by topic, for the streams that finish an event in a topic which they are leaving
	waiting  []*stream        // those that have passed up their turn in this dispatch
	pods     podLookups
}

func (n *sender) findLane(topic string) *lane {
	if i := slices.IndexFunc(n.lanes, func(l *lane) bool { return l.Topic() == topic && l != n.oldLanes[topic] }); i >= 0 {
		return n.lanes[i]
	}
	return nil
}

// enqueue gives a stream a turn, if it has something to send.
func (n *sender) enqueue(s *stream) {
	if s.Drained || !s.wanted() {
		return
	}
	n.pods.begin(s)
	if s.phase != idle {
		return
	}
	s.phase = queued
	n.laneFor(s).Enqueue(s.source.shipping, s)
}

func (n *sender) laneFor(s *stream) *lane {
	l := n.findLane(s.source.Topic)
	if s.isFinishing() {
		l = n.oldLanes[s.Topic]
	}
	if l != nil {
		return l
	}
	l = ship.OpenLane[*stream, piece](n.via, s.topic(), n, n.now)
	n.lanes = append(n.lanes, l)
	if s.isFinishing() {
		n.oldLanes[s.Topic] = l
	}
	return l
}

// isQueued is false for a stream that stands in a lane's queue though it has gone to another follower since.
func (n *sender) isQueued(s *stream) bool { return s.follower == n.follower && s.phase == queued }

func (n *sender) queued() iter.Seq[*stream] {
	return func(yield func(*stream) bool) {
		for _, l := range n.lanes {
			for s := range l.Queued() {
				if n.isQueued(s) && !yield(s) {
					return
				}
			}
		}
	}
}

func (n *sender) dispatch() {
	n.pods.step(n.follower)
	for _, l := range n.lanes {
		l.Dispatch(n.now)
	}
	n.closeOldLanes()
	for _, s := range n.waiting {
		n.enqueue(s)
	}
	n.waiting = nil
}

// collect takes in the loads that have come back.
func (n *sender) collect() {
	for _, l := range n.lanes {
		if delivered := l.Collect(n.handleOutcome); delivered {
			n.progress.Add(1)
		}
	}
}

// handleOutcome passes the fate of a piece to the follower that has its stream now.
func (n *sender) handleOutcome(p *piece, delivered bool) {
	owner := p.stream.follower
	if owner != n.follower {
		moved := *p
		owner.post(func() { owner.sender.handleOutcome(&moved, delivered) })
		return
	}
	s := p.stream
	s.phase = idle
	if delivered {
		n.reader.acknowledge(p)
		return
	}
	if p.placed && s.Predecessor == nil {
		s.Topic = "" // so that its partition is chosen and synced again
	}
	n.timers.wake(s, 0)
}

func (n *sender) closeLanes() {
	for _, l := range n.lanes {
		for _, p := range l.Close() {
			p.placed = false // Kafka may have it, so its stream must stay in that partition
			n.handleOutcome(&p, false)
		}
	}
	n.lanes = nil
	clear(n.oldLanes)
}

func (n *sender) isBusy() bool { return slices.ContainsFunc(n.lanes, (*lane).Busy) }

func (n *sender) hasWork() bool {
	return n.isBusy() || (n.store.CanSync() && slices.ContainsFunc(n.lanes, (*lane).HasWork))
}

// expectsAnswer says whether a load is on its way, and Kafka has not been silent about it for long.
func (n *sender) expectsAnswer(now time.Time) bool {
	return slices.ContainsFunc(n.lanes, func(l *lane) bool { return l.Busy() && l.Waited(now) < rescueAfter })
}

// waited is how long a stream's lane has been waiting for Kafka.
func (n *sender) waited(s *stream, now time.Time) time.Duration {
	if l := n.findLane(s.source.Topic); l != nil {
		return l.Waited(now)
	}
	return 0
}

// isHeldUp says whether a stream has no prospect of being sent soon.
func (n *sender) isHeldUp(s *stream) bool {
	return n.waited(s, n.now) >= rescueAfter || n.store.Paused(s.source.Name) || (s.needsSync() && !n.store.CanSync())
}

func (s *stream) needsPartition() bool { return !s.started() || s.Topic != s.topic() }

// needsSync says whether the stream's id or partition may not be on disk yet. Both are, once a line has been acknowledged under them.
func (s *stream) needsSync() bool {
	nothingAckedYet := s.Acked.End == s.Skipped
	return s.needsPartition() || nothingAckedYet
}

// mustWait reports whether a stream has to wait: a new one for its pod or for a state that can be synced, a
// rotated file's successor until the old file is shipped, or an archive for a free decompressor.
func (n *sender) mustWait(s *stream) bool {
	if s.awaitsPod() || (s.needsSync() && !n.store.CanSync()) {
		return true
	}
	if n.succession.mustWait(s) {
		return true
	}
	unpacks := (s.Archive && !s.gone()) || (s.gone() && s.hasSpool())
	return unpacks && !n.descriptors.mayUnpack(s)
}

// Describe implements ship.Input.
func (n *sender) Describe(s *stream) ship.Description {
	switch {
	case s.source == nil:
		return ship.Description{}
	case s.Archive:
		return ship.Description{Path: s.Path, Encoding: s.charset().Name(), Pod: s.Pod, Backlog: math.MaxInt64}
	}
	return ship.Description{Path: s.Path, Encoding: s.charset().Name(), Pod: s.Pod, Backlog: s.behind()}
}

// Read implements ship.Input.
func (n *sender) Read(s *stream, buffer []byte, limit int) (ship.Chunk, piece, bool) {
	if !n.isQueued(s) {
		return ship.Chunk{}, piece{}, false
	}
	s.phase = idle
	if !s.wanted() {
		return ship.Chunk{}, piece{}, false
	}
	if n.mustWait(s) {
		n.waiting = append(n.waiting, s)
		return ship.Chunk{}, piece{}, false
	}
	p, ok := n.reader.next(s, buffer, limit)
	if !ok {
		return ship.Chunk{}, piece{}, false
	}
	needsSync := s.needsSync()
	if !s.started() {
		n.pods.end(s)
	}
	if s.needsPartition() {
		s.Topic = s.source.Topic
		s.leave = undecided
		n.succession.place(s, n.findLane(s.Topic), p.data)
		p.placed = true
		n.ledger.changed(s, saveAll)
	}
	s.phase = sending
	return ship.Chunk{
		Stream: s.ID, Partition: s.Partition, Offset: p.offset, Skipped: s.Skipped, Partial: p.partial, Final: p.final,
		Data: p.data, Lead: int(s.Acked.Len), NeedsSync: needsSync, Predecessor: s.Predecessor,
	}, p, true
}

// Wake implements ship.Input.
func (n *sender) Wake() { n.kick() }
