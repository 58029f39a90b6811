package consumer

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
)

// session is a membership for as long as the topics stay the same ones. It makes the parts, and ends them in order.
type session struct {
	*Member
	end        context.CancelCauseFunc
	ends       endOffsets
	brokers    *brokers
	backlog    *backlog
	assignment *assignment

	// The client may assign partitions before its constructor has returned, so workers wait for ready.
	ready     chan struct{}
	client    *kgo.Client
	committer *committer
}

// endOffsets are where reading stops. They are nil unless the member runs under Once.
type endOffsets source.Offsets

func (e endOffsets) of(id source.Partition) int64 {
	if e == nil {
		return math.MaxInt64
	}
	return e[id] // 0 for a partition that was added since the start
}

func (m *Member) runSession(ctx context.Context) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	brokers, err := connect(ctx, m.Connection, m.Topics, m.outages)
	if err != nil {
		return err
	}
	defer brokers.client.Close()
	s := &session{Member: m, end: end, brokers: brokers, backlog: newBacklog(m.FetchBytes), ready: make(chan struct{})}
	s.assignment = newAssignment(s.startWorker, m.lag, m.log)
	if err := s.findEnds(ctx); err != nil {
		return err
	}
	budget, err := kafka.NewFetchBudget(decompressedBytes(m.FetchBytes), kafka.MaxBatchBytes)
	if err != nil {
		return err
	}
	if err := s.join(budget); err != nil {
		return err
	}
	monitor := &monitor{Member: m, brokers: brokers, client: s.client, assignment: s.assignment, backlog: s.backlog, ends: s.ends, endSession: end}
	fetcher := &fetcher{
		client: s.client, brokers: brokers, budget: budget, backlog: s.backlog, assignment: s.assignment,
		ends: s.ends, rate: m.Rate, log: m.log, outages: m.outages,
	}
	var background sync.WaitGroup
	background.Go(func() { monitor.run(ctx) })
	if m.Holds != nil {
		background.Go(func() { m.Holds.Watch(ctx) })
	}
	fetcher.run(ctx)
	background.Wait()
	s.leave()
	return context.Cause(ctx)
}

func (s *session) findEnds(ctx context.Context) error {
	switch {
	case !s.Once:
		return nil
	case s.Ends != nil:
		s.ends = endOffsets(s.Ends)
		return nil
	}
	return retry(ctx, s.outages, partitionsSubject, func() error {
		listed, err := kafka.ListedOffsets(s.brokers.admin.ListEndOffsets(ctx, s.Topics...))
		s.ends = endOffsets(listed)
		return err
	})
}

func (s *session) join(budget *kafka.FetchBudget) (err error) {
	defer close(s.ready)
	s.client, err = s.Connection.NewClient(kafka.ClientName, s.outages, budget.ClientOptions(
		kgo.ConsumerGroup(s.Group), kgo.ConsumeTopics(s.Topics...), kgo.Balancers(kgo.CooperativeStickyBalancer()),
		kgo.SessionTimeout(s.SessionTimeout), kgo.HeartbeatInterval(min(time.Second, s.SessionTimeout/3)),
		kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(), kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()),
		kgo.FetchMaxWait(fetchWait), kgo.FetchMaxBytes(fetchBytes(s.FetchBytes)),
		kgo.WithHooks(groupHook{s.Member}),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, added map[string][]int32) {
			s.outages.Clear(s.groupSubject())
			s.assignment.add(added)
		}),
		kgo.OnOffsetsFetched(func(_ context.Context, _ *kgo.Client, response *kmsg.OffsetFetchResponse) error {
			commits, err := parseCommits(response, s.brokers.topics)
			if err != nil {
				s.end(err)
				return err
			}
			s.assignment.start(commits)
			return nil
		}),
		kgo.AdjustFetchOffsetsFn(s.assignment.seek),
		kgo.OnPartitionsRevoked(func(_ context.Context, _ *kgo.Client, revoked map[string][]int32) {
			s.assignment.revoke(revoked, handoverTime)
		}),
		kgo.OnPartitionsLost(func(_ context.Context, _ *kgo.Client, lost map[string][]int32) { s.assignment.revoke(lost, 0) }),
	)...)
	if err == nil {
		s.joined.Store(s.client)
		s.committer = startCommitter(s.Member, s.client, s.brokers.topics)
	}
	return err
}

// groupHook reports a lost membership before the next is gained. A poll may hear of the loss only afterwards.
type groupHook struct{ member *Member }

func (h groupHook) OnGroupManageError(err error) {
	if !errors.Is(err, context.Canceled) {
		h.member.outages.Fail(h.member.groupSubject(), err)
	}
}

func (s *session) leave() {
	s.assignment.stopAll(handoverTime)
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	_ = s.client.LeaveGroupContext(ctx) // the membership times out otherwise
	s.client.Close()
	s.assignment.stopAll(0) // any that were assigned meanwhile
	s.committer.stop()
}
