package follow

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/discover"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
)

const (
	syncEvery = 5 * time.Second
	// On the way out, shipping goes on for drainFor, unless Kafka is silent for rescueAfter.
	drainFor = 5 * time.Second
)

// Sender is Kafka. Its methods fail only when ctx ends.
type Sender interface {
	Partitions(ctx context.Context, topic string) (int32, error)
	Send(ctx context.Context, topic string, records []ship.Record) error
}

// arrived says that Kafka has a lane's load.
type arrived struct {
	lane       *lane
	partitions int32
}

// session is the goroutines of one run.
type session struct {
	*Tailer
	ctx     context.Context
	sender  Sender
	workers sync.WaitGroup
	arrived chan arrived
	ticker  *time.Ticker

	syncing  sync.Mutex
	syncedAt time.Time
}

func (t *Tailer) start(sender Sender) (s *session, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	s = &session{Tailer: t, ctx: ctx, sender: sender, arrived: make(chan arrived, len(t.lanes)), ticker: time.NewTicker(discover.Interval)}
	for _, l := range t.lanes {
		s.send(l) // with no load, to learn of the topic
	}
	return s, func() {
		s.ticker.Stop()
		cancel()
		s.workers.Wait()
	}
}

// Run ships until ctx ends, and then for a few seconds what is already written.
// Configure must come before another run.
func (t *Tailer) Run(ctx context.Context, sender Sender) {
	s, stop := t.start(sender)
	defer stop()
	for ctx.Err() == nil {
		s.turn(ctx)
	}
	t.poll(time.Now())
	s.drain()
}

// RunOnce ships what the files hold now. It fails only when ctx ends.
func (t *Tailer) RunOnce(ctx context.Context, sender Sender) error {
	t.hurried = true
	s, stop := t.start(sender)
	defer stop()
	for calm := 0; calm < 3; {
		if ctx.Err() != nil {
			s.drain()
			return context.Cause(ctx)
		}
		if t.working() {
			calm = 0
			s.turn(ctx)
			continue
		}
		calm++
		t.poll(time.Now())
	}
	return nil
}

// working says whether anything is on its way or waits for a turn.
func (t *Tailer) working() bool {
	return slices.ContainsFunc(t.sources, func(s *source) bool { return s.lane.busy || (len(s.queue) > 0 && !t.paused(s)) })
}

func (s *session) drain() {
	ctx, cancel := context.WithTimeout(s.ctx, drainFor)
	defer cancel()
	s.ticker.Stop()
	for s.dispatch(); ctx.Err() == nil; s.dispatch() {
		if !slices.ContainsFunc(s.lanes, func(l *lane) bool { return l.busy && s.stalled(l) < rescueAfter }) {
			return
		}
		select {
		case news := <-s.arrived:
			s.receive(news)
		case s.now = <-time.After(discover.Interval):
		}
	}
}

// turn sends what it can, and then waits for one event.
func (s *session) turn(ctx context.Context) {
	if s.dispatch(); s.hurried && !s.working() {
		return
	}
	select {
	case <-ctx.Done():
	case news := <-s.arrived:
		s.receive(news)
	case <-s.ticker.C:
		if !slices.ContainsFunc(s.lanes, func(l *lane) bool { return l.busy }) {
			s.progress.Add(1)
		}
		s.poll(time.Now())
		s.dispatch()
		s.save()
		s.syncSoon()
	case call := <-s.calls:
		s.now = time.Now()
		call()
	}
}

func (s *session) receive(news arrived) {
	s.now, news.lane.partitions = time.Now(), news.partitions
	s.unload(news.lane)
}

func (s *session) dispatch() {
	for _, l := range s.lanes {
		if s.fill(l) {
			s.save()
			s.send(l)
		}
	}
}

func (s *session) send(l *lane) {
	s.workers.Go(func() {
		if l.needsSync {
			s.sync()
		}
		if s.sender.Send(s.ctx, l.topic, l.records) != nil {
			return
		}
		if partitions, err := s.sender.Partitions(s.ctx, l.topic); err == nil {
			s.arrived <- arrived{l, partitions}
		}
	})
}

func (s *session) syncSoon() {
	if s.unsynced && s.now.Sub(s.syncedAt) >= syncEvery && s.syncing.TryLock() {
		s.unsynced, s.syncedAt = false, s.now
		s.workers.Go(func() {
			defer s.syncing.Unlock()
			s.sync()
		})
	}
}

func (s *session) sync() {
	if err := s.journal.Sync(); err != nil {
		s.log.Debug("the state cannot be synced", zap.Error(err)) // writing it fails too, and says so
	}
}

// Do runs call on the tailer's goroutine, during a run. It fails only when ctx ends.
func (t *Tailer) Do(ctx context.Context, call func()) error {
	done := make(chan struct{})
	select {
	case t.calls <- func() { call(); close(done) }:
		<-done
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Progress grows unless the tailer waits for Kafka. Any goroutine may call it.
func (t *Tailer) Progress() uint64 { return t.progress.Load() }
