package consumer

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// parseCommits reads the commits that the client has fetched for newly assigned partitions.
func parseCommits(response *kmsg.OffsetFetchResponse, topics kadm.TopicDetails) (map[source.Partition]source.Commit, error) {
	commits := map[source.Partition]source.Commit{}
	for _, topic := range response.Groups[0].Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode != 0 {
				continue // the client reports it, and does not consume the partition
			}
			metadata := ""
			if p.Metadata != nil {
				metadata = *p.Metadata
			}
			commit, err := source.ParseCommit(p.Offset, metadata, topics[topic.Topic].ID.String())
			if err != nil {
				return nil, err
			}
			commits[source.Partition{Topic: topic.Topic, Number: p.Partition}] = commit
		}
	}
	return commits, nil
}

// committer sends the commits of all partitions, as many as are waiting in one request.
type committer struct {
	member   *Member
	client   *kgo.Client // the group's
	topics   kadm.TopicDetails
	requests chan commitRequest
	stop     context.CancelFunc
}

type commitRequest struct {
	id     source.Partition
	commit source.Commit
	// member and generation are read while the worker still owns the partition,
	// so the broker refuses the commit if another member has taken it since.
	member     string
	generation int32
	result     chan<- error
}

var errNotJoined = errors.New("not a member just now")

func startCommitter(member *Member, client *kgo.Client, topics kadm.TopicDetails) *committer {
	ctx, cancel := context.WithCancel(context.Background())
	c := &committer{member: member, client: client, topics: topics, requests: make(chan commitRequest, 1024), stop: cancel}
	go c.run(ctx)
	return c
}

// commit retries until it succeeds or ctx ends, as it does when the partition is lost.
func (c *committer) commit(ctx context.Context, id source.Partition, commit source.Commit) error {
	return retry(ctx, c.member.outages, c.member.groupSubject(), func() error {
		member, generation := c.client.GroupMetadata()
		if generation < 0 || ctx.Err() != nil {
			return errNotJoined
		}
		result := make(chan error, 1)
		c.requests <- commitRequest{id, commit, member, generation, result}
		select {
		case err := <-result:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

func (c *committer) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-c.requests:
			waiting := []commitRequest{first}
			for range len(c.requests) {
				r := <-c.requests
				if r.member == first.member && r.generation == first.generation {
					waiting = append(waiting, r)
				} else {
					r.result <- errNotJoined
				}
			}
			c.send(ctx, waiting)
		}
	}
}

func (c *committer) send(ctx context.Context, waiting []commitRequest) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	response, err := c.request(waiting).RequestWith(ctx, c.client)
	for _, r := range waiting {
		if err != nil {
			r.result <- err
		} else {
			r.result <- c.resultOf(response, r.id)
		}
	}
}

func (c *committer) request(waiting []commitRequest) *kmsg.OffsetCommitRequest {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.MemberID, request.Generation = c.member.Group, waiting[0].member, waiting[0].generation
	byTopic := map[string][]kmsg.OffsetCommitRequestTopicPartition{}
	for _, r := range waiting {
		p := kmsg.NewOffsetCommitRequestTopicPartition()
		p.Partition, p.Offset, p.Metadata = r.id.Number, r.commit.Offset, new(r.commit.Metadata())
		if r.commit.Epoch.Known {
			p.LeaderEpoch = r.commit.Epoch.Number
		}
		byTopic[r.id.Topic] = append(byTopic[r.id.Topic], p)
	}
	for topic, partitions := range byTopic {
		request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{Topic: topic, TopicID: c.topics[topic].ID, Partitions: partitions})
	}
	return request
}

// resultOf is needed because a partition can fail when the request does not.
func (c *committer) resultOf(response *kmsg.OffsetCommitResponse, id source.Partition) error {
	for _, topic := range response.Topics {
		// Older brokers answer with the topic's name, newer ones with its id.
		if topic.Topic != id.Topic && (topic.Topic != "" || topic.TopicID != c.topics[id.Topic].ID) {
			continue
		}
		for _, p := range topic.Partitions {
			if p.Partition == id.Number {
				return kerr.ErrorForCode(p.ErrorCode)
			}
		}
	}
	return errLeftOut
}
