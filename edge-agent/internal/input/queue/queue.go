package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/quota"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/checkpointpb"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const (
	// Room comes back a segment at a time, so a segment is a small part of the limit.
	segmentsInLimit        = 16
	minSegment, maxSegment = 4 << 10, 8 << 20
	// retryFullAfter is how soon an intake finds room that another source or another program has freed.
	retryFullAfter = time.Second
)

// queue is the streams of one source, oldest first. It is the Writer of the source's intake. Its sender empties it.
type queue struct {
	*shared
	share *quota.Share
	wake  chan struct{}

	// The mutex guards the rest, and the streams. Take the store's first, if both are needed.
	mu      sync.Mutex
	streams []*stream
	name    string
	// source is nil for the backlog of a source that is no longer configured.
	source *source
	runner *runner // nil while no intake has been started
	// resting says that the sender has nothing planned, and must be woken for any news.
	resting bool
	// full is closed when there is room again. It is nil unless the last append was refused.
	full chan struct{}
	lost map[string]int64 // by reason, until the store has them

	intakeFault, appendFault, sendFault error
}

func newQueue(sh *shared, name string) *queue {
	return &queue{shared: sh, name: name, share: sh.options.Quota.Share(), wake: make(chan struct{}, 1), lost: map[string]int64{}}
}

// kick asks the sender for a turn. It needs no lock.
func (q *queue) kick() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *queue) rouse() {
	if q.resting {
		q.resting = false
		q.kick()
	}
}

// last gives the latest stream, or nil.
func (q *queue) last() *stream {
	if len(q.streams) == 0 {
		return nil
	}
	return q.streams[len(q.streams)-1]
}

// Append implements Writer.
func (q *queue) Append(lines, cursor []byte) error {
	if len(cursor) > MaxCursor {
		panic("the cursor is longer than queue.MaxCursor") // such a frame would pass for damage
	}
	if len(lines)+len(cursor) == 0 {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	s := q.last()
	// Only the last segment is scanned at a start, so each must have a cursor of its own.
	if len(cursor) == 0 && s != nil && (q.needsSegment(s, lines) || s.tail.size == 0) {
		cursor = s.latest
	}
	size := frameSize(lines, cursor)
	if !q.takeRoom(size) {
		return q.refuse()
	}
	s, err := q.write(lines, cursor)
	if err != nil {
		q.share.Add(-size)
		q.setFault(&q.appendFault, fmt.Errorf("its records cannot be stored: %w; free space in state_dir, or check its disk", withoutPath(err)))
		return q.refuse()
	}
	q.setFault(&q.appendFault, nil)
	q.noteRoom()
	q.rouse()
	if behind := s.behind(); behind >= chunk.MaxData && behind-int64(len(lines)) < chunk.MaxData {
		q.kick()
	}
	return nil
}

// takeRoom always lets an empty queue have one append, so that no limit and no other source can stop it for good.
func (q *queue) takeRoom(size int64) bool {
	if q.share.Take(size, q.source.limit) {
		return true
	}
	if q.share.Used() > 0 && !q.runner.isStopping() {
		return false
	}
	q.share.Add(size)
	return true
}

func (q *queue) refuse() error {
	if q.full == nil {
		q.full = make(chan struct{})
		q.kick()
	}
	return ErrFull
}

func (q *queue) noteRoom() {
	if q.full != nil {
		close(q.full)
		q.full = nil
	}
}

func (q *queue) needsStream(s *stream, lines []byte) bool {
	return s == nil || !s.isOpen() || s.length+int64(len(lines)) > q.maxLength
}

func (q *queue) needsSegment(s *stream, lines []byte) bool {
	return q.needsStream(s, lines) || s.tail == nil || s.tail.size >= min(maxSegment, max(minSegment, q.source.limit/segmentsInLimit))
}

func (q *queue) write(lines, cursor []byte) (*stream, error) {
	if q.needsSegment(q.last(), lines) {
		if err := q.startSegment(lines); err != nil {
			return nil, err
		}
	}
	s := q.last()
	if err := s.tail.append(q.disk, lines, cursor); err != nil {
		return nil, err
	}
	s.length = s.tail.end
	if len(cursor) > 0 {
		s.latest = append(s.latest[:0], cursor...)
	}
	return s, nil
}

func (q *queue) startSegment(lines []byte) error {
	s := q.last()
	// A crash must not keep a later cursor, and take bytes from before it.
	if s != nil && s.latest != nil {
		if err := s.syncSegments(func(wait func()) { wait() }); err != nil {
			return err
		}
	}
	if q.needsStream(s, lines) {
		if err := q.startStream(s); err != nil {
			return err
		}
	}
	q.last().closeTail()
	return q.last().startSegment()
}

func (q *queue) startStream(previous *stream) error {
	record := &checkpointpb.QueueStream{Queue: rand.Text(), Reads: q.source.reads, Topic: q.source.Topic}
	if q.source.Stdin { // What many runs have left is then sent by one sender.
		record.Queue = settings.StdinPath + q.name
	}
	if previous != nil {
		previous.complete()
		record.Queue = previous.Queue
		record.Number = previous.Number + 1
		record.Cursor = slices.Clone(previous.latest)
	}
	origin := proto.CloneOf(q.source.origin)
	if intake, ok := q.runner.intake.(Encoded); ok {
		origin.Encoding = intake.Encoding()
	}
	s, err := newStream(q.dir, q.disk, record, origin, q.hostBoot)
	if err == nil {
		q.streams = append(q.streams, s)
	}
	return err
}

// AwaitRoom implements Writer.
func (q *queue) AwaitRoom(ctx context.Context) error {
	q.mu.Lock()
	full := q.full
	q.mu.Unlock()
	if full != nil {
		select {
		case <-full:
		case <-time.After(retryFullAfter):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Cursor implements Writer.
func (q *queue) Cursor() []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	if s := q.last(); s != nil {
		return slices.Clone(s.latest)
	}
	return nil
}

// Once implements Writer.
func (q *queue) Once() bool { return q.options.Once }

// CountLost implements Writer.
func (q *queue) CountLost(reason string, records int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if records > 0 {
		q.lost[reason] += records
		q.rouse()
	}
}

// SetFault implements Writer.
func (q *queue) SetFault(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.setFault(&q.intakeFault, err)
}

// setFault logs what is news.
func (q *queue) setFault(fault *error, err error) {
	before := *fault
	*fault = err
	switch {
	case err != nil && (before == nil || before.Error() != err.Error()):
		q.options.Log.Error("a source is failing", zap.String("source", q.name), zap.Error(err))
	case err == nil && before != nil && q.fault() == nil:
		q.options.Log.Info("the source works again", zap.String("source", q.name))
	}
}

func (q *queue) fault() error { return cmp.Or(q.appendFault, q.sendFault, q.intakeFault) }

// origin is that of the source, or else of its backlog.
func (q *queue) origin() *chunkpb.Origin {
	if q.source != nil {
		return q.source.origin
	}
	return q.last().origin
}

// hasWork says whether Kafka lacks a byte or a final chunk.
func (q *queue) hasWork() bool { return slices.ContainsFunc(q.streams, (*stream).hasWork) }

func (s *stream) hasWork() bool { return s.behind() > 0 || (!s.isOpen() && !s.Ended) }

// unlocked lets appends go on while the sender waits for the disk.
func (q *queue) unlocked(wait func()) {
	q.mu.Unlock()
	defer q.mu.Lock()
	wait()
}
