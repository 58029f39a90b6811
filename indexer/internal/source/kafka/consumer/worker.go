package consumer

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

const tickInterval = 100 * time.Millisecond

var firstTick = time.Now()

// untilTick makes all workers tick at the same moments. Waking an idle process costs far more than
// a tick does, and with ticks of their own each partition would wake it ten times a second.
func untilTick() time.Duration { return tickInterval - time.Since(firstTick)%tickInterval }

// worker is the goroutine that owns one partition.
type worker struct {
	session   *session
	id        source.Partition
	log       *zap.Logger
	position  atomic.Int64 // the owner's, for others to read
	lastCheck lagCheck     // only the monitor uses it
	// resumed closes once position says where to fetch from.
	resumed chan struct{}
	// doubted hears that the log seems not to hold the position any more.
	doubted chan struct{}

	// finish stops the worker after a last checkpoint, and abort without one.
	finish, abort context.CancelFunc
	stopped       chan struct{}

	*queue
}

// fetched is one poll's records of one partition.
type fetched struct {
	records []source.Record
	bytes   int64
}

func (s *session) startWorker(id source.Partition, from source.Commit) *worker {
	<-s.ready
	begin, given := s.From[id]
	if !given {
		begin = -1
	}
	assigned := partition.Assignment{Cluster: s.brokers.clusterID, Group: s.Group, ID: id, Commit: from, Begin: begin}
	untilAborted, abort := context.WithCancel(context.Background())
	untilFinished, finish := context.WithCancel(untilAborted)
	w := &worker{
		session: s, id: id, log: s.log.With(zap.Stringer("partition", id)),
		resumed: make(chan struct{}), doubted: make(chan struct{}, 1),
		finish: finish, abort: abort, stopped: make(chan struct{}), queue: s.backlog.newQueue(id),
	}
	w.position.Store(-1)
	commit := func(ctx context.Context, c source.Commit) error { return s.committer.commit(ctx, id, c) }
	owner := s.owners.NewOwner(assigned, s.pool.NewWriter(untilAborted, id.Topic, id.Number), commit, w.log)
	go func() {
		defer close(w.stopped)
		err := w.begin(untilFinished, owner)
		if err == nil {
			err = w.run(untilAborted, untilFinished, owner)
		} else if untilFinished.Err() != nil {
			err = nil // it has read nothing, so there is nothing to hand over
		}
		if err != nil && untilAborted.Err() == nil {
			s.end(fmt.Errorf("partition %s: %w", id, err))
		} else if err != nil {
			w.log.Warn("gave up the partition without a checkpoint; its next owner reads again from the last one, and nothing is lost")
		}
		abort()
		owner.Close()
		w.close()
	}()
	return w
}

// begin finds where to read on, and checks that against the log.
func (w *worker) begin(ctx context.Context, owner *partition.Owner) error {
	if err := owner.Resume(ctx); err != nil {
		return err
	}
	w.position.Store(owner.Position())
	close(w.resumed)
	log, err := w.session.brokers.describeLog(ctx, w.id, owner.Epoch())
	if err == nil {
		err = owner.CheckLog(ctx, log)
	}
	if err != nil {
		return err
	}
	w.session.assignment.markChecked(w.id)
	// A hold that was asked for while the group was empty must be seen before the first record.
	return w.session.Holds.Look(ctx)
}

// run works until ctx ends, or until untilFinished ends and it has made a last checkpoint. What only reads from
// a server waits under untilFinished, so that an idle worker stops at once though that server is away.
func (w *worker) run(ctx, untilFinished context.Context, owner *partition.Owner) (err error) {
	tick, checkpoint := time.NewTimer(untilTick()), time.NewTicker(w.session.Checkpoint)
	defer tick.Stop()
	defer checkpoint.Stop()
	for err == nil || errors.Is(err, errFinished) {
		w.position.Store(owner.Position())
		if untilFinished.Err() != nil {
			return owner.Release(ctx)
		}
		arrived, doubted := w.arrived, w.doubted
		held, settleErr := owner.ApplyRulesAndHold(ctx, w.session.Holds.Current())
		if settleErr != nil {
			return settleErr
		}
		if held {
			arrived, doubted = nil, nil
		}
		select {
		case <-arrived:
			err = w.process(ctx, untilFinished, owner, false)
		case <-doubted:
			err = w.process(ctx, untilFinished, owner, true)
		case <-tick.C:
			owner.Tick()
			tick.Reset(untilTick())
		case <-checkpoint.C:
			err = unlessFinished(untilFinished, owner.CheckStore(untilFinished))
			if err == nil {
				err = owner.Checkpoint(ctx)
			}
		case <-untilFinished.Done():
		}
	}
	return err
}

// errFinished ends a wait that changed nothing, so that the last checkpoint can follow.
var errFinished = errors.New("the worker is to stop")

func unlessFinished(untilFinished context.Context, err error) error {
	if err != nil && errors.Is(err, untilFinished.Err()) {
		return errFinished
	}
	return err
}

// process takes the next records. It first looks at the log if they do not follow the last, or if that is in doubt.
func (w *worker) process(ctx, untilFinished context.Context, owner *partition.Owner, inDoubt bool) error {
	next := w.take()
	defer w.done(next)
	if inDoubt || len(next.records) > 0 && !owner.Follows(&next.records[0]) {
		log, err := w.session.brokers.describeLog(untilFinished, w.id, owner.Epoch())
		if err != nil {
			return unlessFinished(untilFinished, err)
		}
		if len(next.records) > 0 && next.records[0].Offset >= owner.Position() {
			log.Start = min(log.Start, next.records[0].Offset) // these were fetched before retention took them, and are not missed
		}
		if err := owner.CheckLog(ctx, log); err != nil {
			return err
		}
	}
	if err := owner.Process(ctx, next.records); err != nil {
		return err
	}
	w.session.progress.Add(uint64(len(next.records)))
	if owner.Position() >= w.session.ends.of(w.id) {
		return owner.Checkpoint(ctx)
	}
	return nil
}

func (w *worker) stop(grace time.Duration) {
	if grace == 0 {
		w.abort()
	}
	w.finish()
	defer time.AfterFunc(grace, w.abort).Stop()
	<-w.stopped
}

// signal wakes whoever waits on c, which has room for one signal.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
