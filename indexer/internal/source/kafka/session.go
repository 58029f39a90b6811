package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
)

const (
	// ClientName is how the brokers know the indexer.
	ClientName = "tailrace-indexer"
	// handoverTime bounds a last checkpoint, so that a stalled output cannot cost
	// the replica its membership. Without one, the next owner repeats some work.
	handoverTime = 10 * time.Second
)

// session is a membership for as long as the topics stay the same ones.
type session struct {
	*Member
	end       context.CancelCauseFunc
	plain     *kgo.Client // outside the group
	admin     *kadm.Client
	client    *kgo.Client
	cluster   string // its id
	hasEpochs bool
	topics    kadm.TopicDetails
	ends      source.Offsets // under Once
	backlog   *backlog
	committer *committer

	mu      sync.Mutex
	workers map[source.Partition]*worker
	// unchecked is the assigned partitions whose commits have not yet been held against the log. It is nil until the member has joined.
	unchecked map[source.Partition]bool
}

func (m *Member) runSession(ctx context.Context) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	plain, err := m.Connection.NewClient(ClientName, m.outages)
	if err != nil {
		return err
	}
	defer plain.Close()
	s := &session{
		Member: m, end: end, plain: plain, admin: kadm.NewClient(plain),
		backlog: newBacklog(m.FetchBytes), workers: map[source.Partition]*worker{},
	}
	if err := s.findTopics(ctx); err != nil {
		return err
	}
	inflater, err := newInflater(inflateBytes(m.FetchBytes), maxBatchBytes)
	if err != nil {
		return err
	}
	if err := s.join(inflater); err != nil {
		return err
	}
	var background sync.WaitGroup
	background.Go(func() { s.watch(ctx) })
	if s.Holds != nil {
		background.Go(func() { s.Holds.Watch(ctx) })
	}
	s.poll(ctx, inflater)
	background.Wait()
	s.leave()
	return context.Cause(ctx)
}

func (s *session) findTopics(ctx context.Context) error {
	for _, topic := range s.Topics {
		if _, err := kafkaclient.ChunkTopic(topic).Ensure(ctx, s.plain, s.outages); err != nil {
			return err
		}
	}
	return s.retry(ctx, "Kafka's list of partitions", func() error {
		metadata, err := s.admin.Metadata(ctx, s.Topics...)
		s.cluster, s.topics = metadata.Cluster, metadata.Topics
		if err = cmp.Or(err, s.topics.Error()); err == nil {
			s.hasEpochs, err = s.findEpochs(ctx)
		}
		if s.ends = s.Ends; err == nil && s.Once && s.Ends == nil {
			s.ends, err = ListedOffsets(s.admin.ListEndOffsets(ctx, s.Topics...))
		}
		return err
	})
}

func (s *session) join(inflater *inflater) (err error) {
	s.mu.Lock() // the client's callbacks wait until the session is whole
	defer s.mu.Unlock()
	s.client, err = s.Connection.NewClient(ClientName, s.outages,
		kgo.ConsumerGroup(s.Group), kgo.ConsumeTopics(s.Topics...), kgo.Balancers(kgo.CooperativeStickyBalancer()),
		kgo.SessionTimeout(s.SessionTimeout), kgo.HeartbeatInterval(min(time.Second, s.SessionTimeout/3)),
		kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(), kgo.KeepControlRecords(),
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.FetchMaxWait(fetchWait), kgo.FetchMaxBytes(fetchBytes(s.FetchBytes)), kgo.WithDecompressor(inflater), kgo.RetryBackoffFn(inflater.backoff),
		kgo.OnOffsetsFetched(s.assign), kgo.AdjustFetchOffsetsFn(s.adjust),
		kgo.WithHooks(groupHook{s}),
		kgo.OnPartitionsAssigned(s.joined),
		kgo.OnPartitionsRevoked(func(_ context.Context, _ *kgo.Client, revoked map[string][]int32) {
			s.giveUp(revoked, handoverTime)
		}),
		kgo.OnPartitionsLost(func(_ context.Context, _ *kgo.Client, lost map[string][]int32) { s.giveUp(lost, 0) }),
	)
	if err == nil {
		s.committer = newCommitter(s)
	}
	return err
}

// groupHook hears of a lost membership before the next is gained. A poll may hear of it after.
type groupHook struct{ session *session }

func (h groupHook) OnGroupManageError(err error) {
	if !errors.Is(err, context.Canceled) {
		h.session.outages.Fail(h.session.groupSubject(), err)
	}
}

func (s *session) leave() {
	s.release(func(source.Partition) bool { return true }, handoverTime)
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	_ = s.client.LeaveGroupContext(ctx) // the session times out otherwise
	s.client.Close()
	s.release(func(source.Partition) bool { return true }, 0) // any that were assigned meanwhile
	s.committer.close()
}

// joined is called for a replica that gets no partition too, unlike assign.
func (s *session) joined(_ context.Context, _ *kgo.Client, added map[string][]int32) {
	s.outages.Clear(s.groupSubject())
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unchecked == nil {
		s.unchecked = map[source.Partition]bool{}
	}
	for topic, numbers := range added {
		for _, number := range numbers {
			s.unchecked[source.Partition{Topic: topic, Number: number}] = true
		}
	}
}

func (s *session) begun(place source.Partition) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.unchecked, place)
}

// allChecked says that the commits of this member's partitions can be believed.
func (s *session) allChecked() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unchecked != nil && len(s.unchecked) == 0
}

// assign starts a worker for each newly assigned partition, from its commit.
func (s *session) assign(_ context.Context, _ *kgo.Client, response *kmsg.OffsetFetchResponse) error {
	var names []string
	for _, topic := range response.Groups[0].Topics {
		for _, fetched := range topic.Partitions {
			if fetched.ErrorCode != 0 {
				continue // the client reports it, and does not consume the partition
			}
			place := source.Partition{Topic: topic.Topic, Number: fetched.Partition}
			metadata := ""
			if fetched.Metadata != nil {
				metadata = *fetched.Metadata
			}
			from, err := partition.ParseCommit(fetched.Offset, metadata, s.topics[place.Topic].ID.String())
			if err != nil {
				s.end(err)
				return err
			}
			begin, given := s.From[place]
			if !given {
				begin = -1
			}
			s.release(func(p source.Partition) bool { return p == place }, 0)
			s.mu.Lock()
			s.workers[place] = s.startWorker(partition.Assignment{Cluster: s.cluster, Group: s.Group, ID: place, Commit: from, Begin: begin})
			s.mu.Unlock()
			names = append(names, place.String())
		}
	}
	slices.Sort(names)
	s.log.Info("took partitions", zap.Strings("partitions", names))
	return nil
}

// adjust fetches from where the owners resume, which need not be at Kafka's commits.
func (s *session) adjust(ctx context.Context, fetched map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	for topic, partitions := range fetched {
		for number := range partitions {
			w := s.worker(source.Partition{Topic: topic, Number: number})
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
	return fetched, nil
}

func (s *session) worker(place source.Partition) *worker {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.workers[place]
}

// release stops the chosen workers, giving them grace for a last checkpoint.
func (s *session) release(chosen func(source.Partition) bool, grace time.Duration) {
	var stopping sync.WaitGroup
	s.mu.Lock()
	for place, w := range s.workers {
		if chosen(place) {
			// It stays listed until it has stopped, so that a second release waits for it too.
			stopping.Go(func() { w.stop(grace); s.forget(w) })
		}
	}
	s.mu.Unlock()
	stopping.Wait()
}

func (s *session) forget(w *worker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.workers[w.place] == w {
		delete(s.workers, w.place)
		s.lag.DeleteLabelValues(w.place.Topic, fmt.Sprint(w.place.Number))
	}
}

// giveUp releases the partitions that the group has taken from this member.
func (s *session) giveUp(partitions map[string][]int32, grace time.Duration) {
	taken := func(p source.Partition) bool { return slices.Contains(partitions[p.Topic], p.Number) }
	s.release(taken, grace)
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.unchecked, func(p source.Partition, _ bool) bool { return taken(p) })
}
