package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/object"
	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

const (
	// The storage counts as slow when a call takes longer than slowAfter, beside what its bytes take at slowRate a second.
	slowAfter = 15 * time.Second
	slowRate  = 2 << 20
)

// copier makes one object at a time, of the claim whose turn it is.
type copier struct {
	*session
	// noDisk says that the temporary folder cannot be used.
	noDisk bool
}

func (c *copier) run(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		next := c.claims.next()
		if next == nil {
			select {
			case <-ctx.Done():
			case <-c.claims.due:
			}
			continue
		}
		subject := "Kafka partition " + next.id.String() + ", for the archive,"
		err := c.copy(next.ctx, next)
		if err == nil || next.ctx.Err() != nil {
			failures = 0
			c.Outages.Clear(subject)
			continue
		}
		if failures++; failures > 2 {
			c.Outages.Fail(subject, err)
		}
		_ = outage.Backoff(ctx, failures) // The loop ends with ctx.
	}
}

// copy makes a claim's next object, and moves its cursor.
func (c *copier) copy(ctx context.Context, claim *claim) error {
	cursor, err := c.cursorOf(ctx, claim)
	if err != nil {
		return err
	}
	brief, cancel := context.WithTimeout(ctx, kafkaPatience)
	defer cancel()
	logs, err := c.listLogs(brief, claim.id.Topic)
	log, listed := logs[claim.id]
	if !listed {
		return fmt.Errorf("cannot list its offsets: %w", cmp.Or(err, errTopicChanged))
	}
	if cursor.Next > log.end {
		c.move(claim, c.beginLife(brief, claim.id, cursor, log), true)
		return nil
	}
	if lost := log.start - cursor.Next; lost > 0 {
		cursor.Next += lost
		cursor.Lost += lost
	}
	c.claims.locked(func() {
		c.noteLoss(claim, log.start)
		claim.accounted = log.end
	})
	if cursor.Next < log.end {
		cursor, err = c.copyRange(ctx, claim, cursor, log)
	}
	c.move(claim, cursor, cursor.Next < log.end)
	return err
}

func (c *copier) cursorOf(ctx context.Context, claim *claim) (cursor archive.Cursor, err error) {
	resumed := false
	c.claims.locked(func() { cursor, resumed = claim.cursor, claim.resumed })
	if resumed {
		return cursor, nil
	}
	committed := cursor
	if err := c.persist(ctx, 0, func() (err error) {
		cursor, err = c.resume(ctx, claim.id, committed)
		return err
	}); err != nil {
		return cursor, err
	}
	c.claims.locked(func() {
		// A cursor that goes back has found records which no one has accounted for.
		if cursor.Next < committed.Next || cursor.Next > claim.accounted {
			claim.accounted = cursor.Next
		}
		claim.cursor, claim.resumed = cursor, true
	})
	return cursor, nil
}

// move sets a claim's cursor. more says that records are left which were due.
func (c *copier) move(claim *claim, cursor archive.Cursor, more bool) {
	c.claims.locked(func() {
		claim.cursor, claim.accounted, claim.due = cursor, cursor.Next, more
		if !more {
			claim.since, claim.waiting = time.Time{}, 0
		}
	})
	signal(c.claims.changed)
}

// copyRange stores the first records past the cursor, and gives the cursor that follows them. It gives the same one with an error.
func (c *copier) copyRange(ctx context.Context, claim *claim, cursor archive.Cursor, log extent) (archive.Cursor, error) {
	content := &spool{noDisk: c.noDisk}
	defer c.closeSpool(content)
	r := &rangeReader{session: c.session, claim: claim, cursor: cursor, spool: content, builder: object.NewBuilder(content)}
	end, err := r.read(ctx, log)
	// A topic that was made again just now must not pass for its former self, nor for one that was cut.
	if err == nil || errors.Is(err, errCut) {
		err = cmp.Or(c.checkTopic(ctx, claim.id.Topic), err)
	}
	if errors.Is(err, errCut) {
		return c.beginLife(ctx, claim.id, cursor, log), nil
	} else if err != nil {
		return cursor, err
	}
	name := object.Name{Topic: claim.id.Topic, Partition: claim.id.Number, Life: cursor.Life, TopicID: cursor.TopicID, First: cursor.Next, End: end}
	if name, err = r.builder.Finish(name, object.Context{Previous: cursor.Previous, Lost: cursor.Lost, Cluster: c.cluster}); err != nil {
		return cursor, err
	}
	last, taken, whole := r.builder.Last(), r.bytes, content.reader()
	c.claims.locked(func() { claim.accounted = end })
	if err := c.persist(ctx, whole.Size(), func() error { return c.Archive.Store.Put(ctx, name.Key(), whole) }); err != nil {
		return cursor, err
	}
	c.metrics.objects.Inc()
	c.metrics.read.Add(float64(taken))
	c.metrics.stored.Add(float64(whole.Size()))
	c.progress.Add(1)
	cursor.Follow(name, last)
	return cursor, nil
}

func (c *copier) checkTopic(ctx context.Context, topic string) error {
	topics, err := c.admin.ListTopics(ctx, topic)
	if err == nil && c.hasChanged(topics[topic]) {
		return errTopicChanged
	}
	return err
}

func (c *copier) closeSpool(s *spool) {
	if s.fault != nil && !c.noDisk {
		c.noDisk = true
		c.log.Warn(fmt.Sprintf("the archive cannot use the temporary folder (%v), so it makes more and smaller objects; set TMPDIR to a folder with %v free, and restart",
			s.fault, config.Size(objectBytes)))
	}
	s.close()
}

// persist repeats a call to the storage until it succeeds or ctx ends. size is how many bytes it sends.
func (c *copier) persist(ctx context.Context, size int64, call func() error) error {
	subject := "The archive " + c.Archive.String()
	return c.Outages.Retry(ctx, subject, func() error {
		limit := slowAfter + time.Duration(size/slowRate)*time.Second
		slow := time.AfterFunc(limit, func() {
			c.Outages.Fail(subject, fmt.Errorf("a request has taken more than %v; check the storage's load, and the network or mount that leads to it", limit))
		})
		defer slow.Stop()
		err := call()
		if err != nil && ctx.Err() == nil {
			c.metrics.failures.Inc()
		}
		return err
	})
}
