package queue

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const (
	// gatherFor is the least time between two chunks that are not full, so that a busy source's lines compress together.
	gatherFor = 400 * time.Millisecond
	// drainFor is how long shipping goes on at the end of a run, unless Kafka is silent for silentAfter.
	drainFor, silentAfter = 5 * time.Second, 2 * time.Second
	// restFor is how long an idle source keeps its lane, and so its share of the memory.
	restFor = time.Minute
	// warnEvery is how often the log tells of a source's lost records.
	warnEvery = time.Minute
)

// pace says when a sender starts another chunk.
type pace uint8

const (
	gathering pace = iota
	hurrying
	halted
)

// sender ships a queue's streams one after the other, in turns. One goroutine at a time uses it.
type sender struct {
	keeper
	shipper *ship.Shipper
	lane    *ship.Lane[*stream, piece] // nil while it rests
	queued  bool                       // the oldest stream waits for its turn in the lane, or has a chunk on its way

	sentAt, warnedAt time.Time

	// The queue's mutex guards these, as the status reads them.
	sentBytes uint64
	// waited is how long Kafka has been silent about a load, as of the last turn, and waiting says that there is one.
	waited          time.Duration
	waiting, paused bool
}

// piece is a chunk on its way.
type piece struct {
	stream  *stream
	segment *segment // nil for a final chunk with no data
	size    int64
	next    position
	final   bool
}

// turn does what is due, and says how soon the next one is, if nothing wakes it. Zero is never.
func (n *sender) turn(now time.Time, pace pace) time.Duration {
	n.locked(func() { n.collect(now) })
	n.mu.Lock()
	n.tidy(now, false)
	due := n.due(now, pace)
	n.mu.Unlock()
	n.locked(func() { n.dispatch(now, due, pace) })

	n.mu.Lock()
	defer n.mu.Unlock()
	n.waiting = n.lane != nil && n.lane.Busy()
	n.waited = 0
	if n.waiting {
		n.waited = n.lane.Waited(now)
	}
	last := n.last()
	n.resting = !n.hasWork() && len(n.lost)+len(n.gaps) == 0 && n.sendFault == nil
	switch gathered := now.Sub(n.sentAt); {
	case !n.resting && gathered < gatherFor:
		return gatherFor - gathered
	case !n.resting:
		return gatherFor
	case last != nil && last.tail != nil:
		return syncEvery
	case n.lane != nil:
		return restFor
	}
	return 0
}

// collect takes in a load that has come back. It needs the store's mutex.
func (n *sender) collect(now time.Time) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.lane != nil {
		n.lane.Collect(n.settle)
	}
	n.paused = n.store.Paused(n.name)
	n.reportLosses(now)
}

func (n *sender) settle(p *piece, delivered bool) {
	n.queued = false
	if !delivered {
		return
	}
	s := p.stream
	s.Acked += p.size
	s.Ended = p.final
	s.Predecessor = nil
	s.changed(toWrite)
	if p.segment != nil {
		p.segment.next = p.next
	}
	n.sentBytes += uint64(p.size)
	n.progress.Add(1)
}

// reportLosses needs both mutexes.
func (n *sender) reportLosses(now time.Time) {
	if len(n.lost)+len(n.gaps) == 0 {
		return
	}
	warn := now.Sub(n.warnedAt) >= warnEvery
	for reason, records := range n.lost {
		total := n.store.AddLostRecords(n.name, reason, records, now)
		if warn {
			n.warnedAt = now
			n.options.Log.Error("a source has lost records before they could be stored; edge-agent status counts them",
				zap.String("source", n.name), zap.String("reason", reason), zap.Int64("total", total))
		}
	}
	for _, gap := range n.gaps {
		n.store.AddLoss(gap.path, gap.bytes, now)
		n.options.Log.Error("bytes are missing from the spool, as the host went down or the files in state_dir were damaged",
			zap.String("source", n.name), zap.Int64("bytes", gap.bytes))
	}
	clear(n.lost)
	n.gaps = nil
	n.store.Save(now)
}

// due gives the oldest stream if it is time for its next chunk, or else nil. It needs the queue's mutex.
func (n *sender) due(now time.Time, pace pace) *stream {
	if len(n.streams) == 0 || n.queued || n.paused || pace == halted {
		return nil
	}
	s := n.streams[0]
	gathered := pace == hurrying || now.Sub(n.sentAt) >= gatherFor || !s.isOpen() || n.full != nil ||
		s.behind() >= chunk.MaxData || len(s.segments) > 1
	if !s.hasWork() || !gathered {
		return nil
	}
	if s.sendable() < min(s.length, s.Acked+chunk.MaxData) {
		if err := s.syncSegments(n.unlocked); err != nil {
			n.setFault(&n.sendFault, diskFault(err))
			return nil
		}
	}
	return s
}

// dispatch needs the store's mutex.
func (n *sender) dispatch(now time.Time, due *stream, pace pace) {
	if n.lane != nil && !n.queued && !n.lane.Busy() {
		if (due == nil && now.Sub(n.sentAt) >= restFor) || (due != nil && due.Topic != n.lane.Topic()) {
			n.closeLane()
		}
	}
	if due != nil {
		if n.lane == nil {
			n.lane = ship.OpenLane[*stream, piece](n.shipper, due.Topic, n, now)
		}
		n.queued = true
		n.sentAt = now
		n.lane.Enqueue(n.shipper.Source(n.name), due)
	}
	if n.lane != nil && pace != halted {
		n.lane.Dispatch(now)
	}
}

// closeLane abandons a load that is on its way. It needs the store's mutex.
func (n *sender) closeLane() {
	if n.lane != nil {
		n.lane.Close()
	}
	n.lane = nil
	n.queued = false
}

// Describe implements ship.Input.
func (n *sender) Describe(s *stream) ship.Description {
	n.mu.Lock()
	defer n.mu.Unlock()
	return ship.Description{Origin: s.origin, Backlog: s.behind()}
}

// Read implements ship.Input.
func (n *sender) Read(s *stream, buffer []byte, limit int) (ship.Chunk, piece, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if s.Partition == ship.NoPartition {
		n.place(s)
	}
	data, p, ok := n.cut(s, buffer[:limit])
	if !ok {
		n.queued = false
		n.sentAt = time.Time{}
		return ship.Chunk{}, piece{}, false
	}
	c := ship.Chunk{Stream: s.id(), Partition: s.Partition, Offset: s.Acked, Data: data, Final: p.final}
	if before := s.Predecessor; before != nil && s.Acked == 0 {
		c.Predecessor = &ship.Predecessor{Stream: chunk.StreamID(before.Stream), End: before.End}
	}
	return c, p, true
}

// place chooses a stream's partition. The next turn syncs it, and only then is the stream sent.
func (n *sender) place(s *stream) {
	size := s.length
	if s.origin.Framing == chunkpb.Framing_FRAMING_SYSLOG { // It may carry the logs of many hosts, and it never rotates.
		size = ship.HotStream
	}
	s.Partition = n.lane.Place(n.name, size)
	s.changed(toSync)
	n.kick()
}

// cut reads a stream's next chunk into buffer.
func (n *sender) cut(s *stream, buffer []byte) (data []byte, p piece, ok bool) {
	p = piece{stream: s}
	if !s.placed || !s.hasWork() {
		return nil, p, false
	}
	if s.behind() > 0 {
		p.segment = s.firstUnsent()
		if p.segment == nil {
			return nil, p, false
		}
		var err error
		data, p.next, err = p.segment.read(buffer, min(p.segment.end, s.sendable())-s.Acked, s.charset)
		if err != nil {
			n.failRead(s, p.segment, err)
			return nil, p, false
		}
	}
	p.size = int64(len(data))
	p.final = !s.isOpen() && p.size == s.behind()
	return data, p, true
}

// firstUnsent gives the segment with the next byte to send, or nil if the keeper has yet to make that one readable.
func (s *stream) firstUnsent() *segment {
	for _, g := range s.segments {
		if g.verified && g.number >= s.FirstSegment && g.start <= s.Acked && s.Acked < min(g.end, s.sendable()) {
			return g
		}
	}
	return nil
}

// failRead has the keeper find out how much of a segment is left. If that fails as well, it is the source's fault.
func (n *sender) failRead(s *stream, g *segment, err error) {
	if s.isTail(g) {
		s.closeTail()
	}
	g.verified = false
	if !errors.Is(err, errDamaged) && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, io.EOF) {
		n.setFault(&n.sendFault, diskFault(err))
	}
}

// Wake implements ship.Input.
func (n *sender) Wake() { n.kick() }

// shipUntil takes turns until ctx ends, or done gives true after one. done has the queue's mutex.
func (n *sender) shipUntil(ctx context.Context, pace pace, done func() bool) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		timer.Stop()
		if next := n.turn(time.Now(), pace); next > 0 {
			timer.Reset(next)
		}
		n.mu.Lock()
		isDone := done()
		n.mu.Unlock()
		if isDone {
			return
		}
		select {
		case <-n.wake:
		case <-timer.C:
		case <-ctx.Done():
			return
		}
	}
}

// drain ships for a few seconds, as long as Kafka answers. Halted, it only waits for the load that is on its way.
func (n *sender) drain(pace pace) {
	brief, cancel := context.WithTimeout(context.Background(), drainFor)
	defer cancel()
	n.shipUntil(brief, pace, func() bool {
		if n.waiting {
			return n.waited >= silentAfter
		}
		return pace == halted || n.paused || !n.hasWork() || n.sendFault != nil
	})
}
