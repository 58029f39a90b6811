package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// committer sends the commits of all partitions, as many as are waiting in one request.
type committer struct {
	session  *session
	requests chan commitRequest
	close    context.CancelFunc
}

type commitRequest struct {
	place  source.Partition
	commit partition.Commit
	// member and generation are read while the worker still owns the partition,
	// so the broker refuses the commit if another member has taken it since.
	member     string
	generation int32
	result     chan<- error
}

var errNotJoined = errors.New("not a member just now")

func newCommitter(s *session) *committer {
	ctx, cancel := context.WithCancel(context.Background())
	c := &committer{session: s, requests: make(chan commitRequest, 1024), close: cancel}
	go c.run(ctx)
	return c
}

// commit retries until it succeeds or ctx ends, as it does when the partition is lost.
func (c *committer) commit(ctx context.Context, place source.Partition, commit partition.Commit) error {
	return c.session.retry(ctx, c.session.groupSubject(), func() error {
		member, generation := c.session.client.GroupMetadata()
		if generation < 0 || ctx.Err() != nil {
			return errNotJoined
		}
		result := make(chan error, 1)
		c.requests <- commitRequest{place, commit, member, generation, result}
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
				if r := <-c.requests; r.member == first.member && r.generation == first.generation {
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
	response, err := c.request(waiting).RequestWith(ctx, c.session.client)
	for _, r := range waiting {
		if err != nil {
			r.result <- err
		} else {
			r.result <- c.resultOf(response, r.place)
		}
	}
}

func (c *committer) request(waiting []commitRequest) *kmsg.OffsetCommitRequest {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.MemberID, request.Generation = c.session.Group, waiting[0].member, waiting[0].generation
	byTopic := map[string][]kmsg.OffsetCommitRequestTopicPartition{}
	for _, r := range waiting {
		p := kmsg.NewOffsetCommitRequestTopicPartition()
		p.Partition, p.Offset, p.Metadata = r.place.Number, r.commit.Offset, new(r.commit.Metadata())
		if r.commit.Epoch.Known {
			p.LeaderEpoch = r.commit.Epoch.Number
		}
		byTopic[r.place.Topic] = append(byTopic[r.place.Topic], p)
	}
	for topic, partitions := range byTopic {
		request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{Topic: topic, TopicID: c.session.topics[topic].ID, Partitions: partitions})
	}
	return request
}

// resultOf is needed because a partition can fail when the request does not.
func (c *committer) resultOf(response *kmsg.OffsetCommitResponse, place source.Partition) error {
	for _, topic := range response.Topics {
		// Older brokers answer with the topic's name, newer ones with its id.
		if topic.Topic != place.Topic && (topic.Topic != "" || topic.TopicID != c.session.topics[place.Topic].ID) {
			continue
		}
		for _, p := range topic.Partitions {
			if p.Partition == place.Number {
				return kerr.ErrorForCode(p.ErrorCode)
			}
		}
	}
	return errLeftOut
}
