package consumer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// handoverTime bounds a last checkpoint, so that a stalled output cannot cost
// the member its place in the group. Without that checkpoint, the next owner repeats some work.
const handoverTime = 10 * time.Second

// assignment is the partitions that the group has given to this member. It starts and stops their workers at each rebalance.
type assignment struct {
	startWorker func(source.Partition, source.Commit) *worker
	lag         *prometheus.GaugeVec
	log         *zap.Logger

	mu      sync.Mutex
	workers map[source.Partition]*worker
	// unchecked has the partitions whose commits have not yet been compared with their logs. It is nil until the member has joined.
	unchecked map[source.Partition]bool
}

func newAssignment(startWorker func(source.Partition, source.Commit) *worker, lag *prometheus.GaugeVec, log *zap.Logger) *assignment {
	return &assignment{startWorker: startWorker, lag: lag, log: log, workers: map[source.Partition]*worker{}}
}

// add notes newly assigned partitions. Unlike start, it is called for a member that gets none too.
func (a *assignment) add(added map[string][]int32) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.unchecked == nil {
		a.unchecked = map[source.Partition]bool{}
	}
	for topic, numbers := range added {
		for _, number := range numbers {
			a.unchecked[source.Partition{Topic: topic, Number: number}] = true
		}
	}
}

func (a *assignment) markChecked(id source.Partition) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.unchecked, id)
}

// allChecked says that the commits of this member's partitions can be believed.
func (a *assignment) allChecked() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.unchecked != nil && len(a.unchecked) == 0
}

// start gives each newly assigned partition a worker, which resumes from its commit.
func (a *assignment) start(commits map[source.Partition]source.Commit) {
	var names []string
	for id, commit := range commits {
		a.stop(func(other source.Partition) bool { return other == id }, 0)
		a.mu.Lock()
		a.workers[id] = a.startWorker(id, commit)
		a.mu.Unlock()
		names = append(names, id.String())
	}
	slices.Sort(names)
	a.log.Info("took partitions", zap.Strings("partitions", names))
}

// seek makes the client fetch from where the owners resume, which need not be at Kafka's commits.
func (a *assignment) seek(ctx context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	for topic, partitions := range offsets {
		for number := range partitions {
			w := a.worker(source.Partition{Topic: topic, Number: number})
			if w == nil {
				continue
			}
			select {
			case <-w.resumed:
			case <-w.stopped: // it has ended the session, or the partition is lost
			case <-ctx.Done():
				return nil, ctx.Err()
			}
			partitions[number] = kgo.NewOffset().AtStart()
			if position := w.position.Load(); position >= 0 {
				partitions[number] = kgo.NewOffset().At(position)
			}
		}
	}
	return offsets, nil
}

// worker gives nil for a partition that this member does not own.
func (a *assignment) worker(id source.Partition) *worker {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.workers[id]
}

// each visits the workers. None is removed meanwhile, so a metric that visit sets cannot outlast its partition.
func (a *assignment) each(visit func(*worker)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, w := range a.workers {
		visit(w)
	}
}

// revoke stops the workers of the partitions that the group has taken from this member.
func (a *assignment) revoke(partitions map[string][]int32, grace time.Duration) {
	taken := func(id source.Partition) bool { return slices.Contains(partitions[id.Topic], id.Number) }
	a.stop(taken, grace)
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.unchecked, func(id source.Partition, _ bool) bool { return taken(id) })
}

func (a *assignment) stopAll(grace time.Duration) {
	a.stop(func(source.Partition) bool { return true }, grace)
}

// stop ends the chosen workers, giving them grace for a last checkpoint.
func (a *assignment) stop(chosen func(source.Partition) bool, grace time.Duration) {
	var stopping sync.WaitGroup
	a.each(func(w *worker) {
		if chosen(w.id) {
			stopping.Go(func() {
				w.stop(grace)
				a.remove(w) // not sooner, so that a second call waits for it too
			})
		}
	})
	stopping.Wait()
}

func (a *assignment) remove(w *worker) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.workers[w.id] == w {
		delete(a.workers, w.id)
		a.lag.DeleteLabelValues(w.id.Topic, fmt.Sprint(w.id.Number))
	}
}
