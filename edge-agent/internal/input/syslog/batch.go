package syslog

import (
	"bytes"
	"container/list"
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/queue"
	"github.com/tailrace-logs/tailrace/internal/format/record"
)

// maxUnfinished is the memory for all of a source's messages whose ends have not come yet.
const maxUnfinished = 32 << 20

// batch turns connections' bytes into lines of the queue. They take turns at it, so that they need no large buffers
// of their own. A turn never waits for a sender. It does wait for room in the spool, and that is what slows senders down.
type batch struct {
	// ctx ends the wait for room.
	ctx          context.Context
	writer       queue.Writer
	notes        *notes
	messageLimit int
	// overdue appends lines that are too few to fill a batch.
	overdue *time.Timer

	mu                    sync.Mutex
	input, receipt, lines []byte
	// cut counts the messages of this turn that were not whole.
	cut int
	// holders are the connections with an unfinished message, the one that began first in front. They hold so many bytes.
	holders list.List
	held    int
}

// unfinished is the beginning of a connection's next message.
type unfinished struct {
	data  []byte
	place *list.Element
}

func newBatch(ctx context.Context, w queue.Writer, messageLimit int, notes *notes) *batch {
	b := &batch{ctx: ctx, writer: w, messageLimit: messageLimit, notes: notes}
	b.overdue = time.AfterFunc(gatherFor, b.flushOverdue)
	return b
}

// take gathers the messages that end in head, and with more, in what else the connection has ready. It gives the size of both.
func (b *batch) take(c *connection, head []byte, more bool) (size int, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.input = append(append(b.input[:0], c.unfinished.data...), head...)
	if more {
		b.input = slices.Grow(b.input, batchSize)
		size, err = c.readReady(b.input[len(b.input):][:batchSize])
		b.input = b.input[:len(b.input)+size]
	}

	b.begin(c)
	rest := c.framer.split(b.input)
	if b.cut > 0 {
		c.warn("a syslog message is longer than max_message_size; it is kept in tagged pieces", zap.Int("limit", b.messageLimit))
	}
	if len(rest) < len(b.input) {
		b.release(c)
	}
	b.hold(c, rest[len(c.unfinished.data):])
	for b.held > maxUnfinished {
		b.evictOldest()
	}
	c.awaitsPause = len(rest) > 0 && c.framer.framing != framed
	return len(head) + size, err
}

// pause gathers the messages that a connection's silence ends.
func (b *batch) pause(c *connection) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.begin(c)
	c.awaitsPause = false
	b.hold(c, c.framer.pause(b.release(c)))
}

// end appends all that is gathered, with what is left of a connection that is over, and says whether that was part of a message.
func (b *batch) end(c *connection) (cut bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.begin(c)
	c.framer.end(b.release(c))
	b.flush()
	return b.cut > 0
}

func (b *batch) begin(c *connection) {
	b.receipt = record.AppendReceipt(b.receipt[:0], time.Now(), c.transport, c.sender)
	b.cut = 0
}

func (b *batch) hold(c *connection, more []byte) {
	if len(more) == 0 {
		return
	}
	u := &c.unfinished
	if u.place == nil {
		u.place = b.holders.PushBack(c)
	}
	b.held -= cap(u.data)
	u.data = append(u.data, more...)
	b.held += cap(u.data)
}

func (b *batch) release(c *connection) (data []byte) {
	u := c.unfinished
	if u.place != nil {
		b.holders.Remove(u.place)
	}
	b.held -= cap(u.data)
	c.unfinished = unfinished{}
	return u.data
}

func (b *batch) evictOldest() {
	c := b.holders.Front().Value.(*connection)
	c.warn("unfinished syslog messages have used up their memory; the one that has waited longest is kept in tagged pieces")
	b.begin(c)
	c.framer.surrender(b.release(c))
}

// add is the framers' emit.
func (b *batch) add(message []byte, mark record.Mark) {
	if mark == record.Beginning {
		b.cut++
	}
	if len(b.lines) == 0 {
		b.overdue.Reset(gatherFor)
	}
	b.lines = record.AppendSyslog(b.lines, b.receipt, message, mark)
	if len(b.lines) >= batchSize {
		b.flush()
	}
}

func (b *batch) flushOverdue() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.flush()
}

func (b *batch) flush() {
	for len(b.lines) > 0 {
		// The queue lets a source that is stopping exceed the spool's limit.
		stopping := b.ctx.Err() != nil
		if b.writer.Append(b.lines, nil) == nil {
			break
		}
		if stopping {
			b.writer.CountLost(lostOnTheWayOut, int64(bytes.Count(b.lines, []byte("\n"))))
			b.notes.warn("syslog messages were dropped as the source stopped, since the disk takes no more")
			break
		}
		b.notes.warn("the spool is full, so syslog senders over TCP have to wait; bring Kafka back, or raise limits.spool")
		_ = b.writer.AwaitRoom(b.ctx) // after a stop, one more append is tried
	}
	b.lines = b.lines[:0]
}
