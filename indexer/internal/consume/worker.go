package consume

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
)

const tickInterval = 100 * time.Millisecond

// worker is the goroutine that owns one partition.
type worker struct {
	session  *session
	place    partition.ID
	log      *zap.Logger
	position atomic.Int64 // the owner's, for others to read

	finish, abort context.CancelFunc // with and without a last checkpoint
	stopped       chan struct{}

	*queue
}

// fetched is one poll's records of one partition.
type fetched struct {
	records  []partition.Record
	bytes    int64
	logStart int64
}

func (s *session) startWorker(place partition.ID, from partition.Commit) *worker {
	working, abort := context.WithCancel(context.Background())
	wanted, finish := context.WithCancel(working)
	w := &worker{
		session: s, place: place, log: s.log.With(zap.Stringer("partition", place)),
		finish: finish, abort: abort, stopped: make(chan struct{}), queue: s.backlog.newQueue(place),
	}
	w.position.Store(from.Offset)
	commit := func(ctx context.Context, c partition.Commit) error { return s.committer.commit(ctx, place, c) }
	owner := s.owners.NewOwner(s.Group, place, from, s.pool.NewWriter(working, place.Topic, place.Number), commit, w.log)
	go func() {
		defer close(w.stopped)
		err := w.run(working, wanted.Done(), owner)
		if err != nil && working.Err() == nil {
			s.end(fmt.Errorf("partition %s: %w", place, err))
		} else if err != nil {
			w.log.Warn("gave up the partition without a checkpoint; its next owner reads again from the last one, and nothing is lost")
		}
		abort()
		owner.Close()
		w.close()
	}()
	return w
}

func (w *worker) run(ctx context.Context, finish <-chan struct{}, owner *partition.Owner) (err error) {
	tick, checkpoint := time.NewTicker(tickInterval), time.NewTicker(w.session.Checkpoint)
	defer tick.Stop()
	defer checkpoint.Stop()
	// A hold that was asked for while the group was empty must be seen before the first record.
	for err = w.session.Holds.Look(ctx); err == nil; {
		arrived := w.arrived
		if held, err := owner.Settle(ctx, w.session.Holds.Current()); err != nil {
			return err
		} else if held {
			arrived = nil
		}
		select {
		case <-arrived:
			err = w.process(ctx, owner)
		case <-tick.C:
			owner.Tick()
		case <-checkpoint.C:
			err = owner.Checkpoint(ctx)
		case <-finish:
			return owner.Checkpoint(ctx)
		}
	}
	return err
}

func (w *worker) process(ctx context.Context, owner *partition.Owner) error {
	next := w.take()
	defer w.done(next)
	if len(next.records) == 0 {
		return nil
	}
	if position := owner.Position(); position >= 0 && next.logStart > position && next.records[0].Offset > position {
		w.session.reportMissed(w.place, position, min(next.logStart, next.records[0].Offset))
	}
	if err := owner.Process(ctx, next.records); err != nil {
		return err
	}
	w.position.Store(owner.Position())
	w.session.progress.Add(1)
	if owner.Position() >= w.session.endOf(w.place) {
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

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
