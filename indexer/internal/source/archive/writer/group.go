package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// group is the membership. Its client fetches nothing.
type group struct {
	client *kgo.Client
	name   string
}

func (s *session) join() (g *group, err error) {
	g = &group{name: archive.Group(s.Group)}
	hook := groupHook{s.Outages, "Kafka consumer group " + g.name}
	drop := func(_ context.Context, _ *kgo.Client, revoked map[string][]int32) { s.claims.drop(revoked) }
	g.client, err = s.Connection.NewClient(kafka.ClientName, s.connections,
		kgo.ConsumerGroup(g.name), kgo.ConsumeTopics(s.Archive.Topics...), kgo.Balancers(kgo.CooperativeStickyBalancer()),
		kgo.SessionTimeout(s.SessionTimeout), kgo.HeartbeatInterval(min(time.Second, s.SessionTimeout/3)),
		kgo.DisableAutoCommit(), kgo.WithHooks(hook), kgo.OnPartitionsRevoked(drop), kgo.OnPartitionsLost(drop),
		kgo.OnPartitionsAssigned(func(_ context.Context, client *kgo.Client, assigned map[string][]int32) {
			client.PauseFetchTopics(s.Archive.Topics...)
			s.Outages.Clear(hook.subject)
			s.claims.add(assigned)
		}))
	return g, err
}

type groupHook struct {
	outages *outage.Tracker
	subject string
}

func (h groupHook) OnGroupManageError(err error) {
	if errors.Is(err, kerr.GroupAuthorizationFailed) {
		err = fmt.Errorf("%w; give this user an ACL for Read on the group", err)
	}
	if !errors.Is(err, context.Canceled) {
		h.outages.Fail(h.subject, err)
	}
}

// commit is refused if the group has gone on to another generation.
func (g *group) commit(ctx context.Context, topics kadm.TopicDetails, cursors map[source.Partition]archive.Cursor) error {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group = g.name
	request.MemberID, request.Generation = g.client.GroupMetadata()
	if request.Generation < 0 {
		return errors.New("this indexer is not in the group just now")
	}
	byTopic := map[string][]kmsg.OffsetCommitRequestTopicPartition{}
	for id, cursor := range cursors {
		p := kmsg.NewOffsetCommitRequestTopicPartition()
		p.Partition, p.Offset, p.Metadata = id.Number, cursor.Next, new(cursor.Metadata())
		byTopic[id.Topic] = append(byTopic[id.Topic], p)
	}
	for topic, partitions := range byTopic {
		request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{Topic: topic, TopicID: topics[topic].ID, Partitions: partitions})
	}
	response, err := request.RequestWith(ctx, g.client)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			err = cmp.Or(err, kerr.ErrorForCode(p.ErrorCode))
		}
	}
	return err
}

func (g *group) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	_ = g.client.LeaveGroupContext(ctx) // The membership times out otherwise.
	g.client.Close()
}
