package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// ListedOffsets takes the result of one of kadm's List…Offsets calls.
func ListedOffsets(listed kadm.ListedOffsets, err error) (source.Offsets, error) {
	if err == nil {
		err = listed.Error()
	}
	offsets := source.Offsets{}
	listed.Each(func(o kadm.ListedOffset) { offsets[source.Partition{Topic: o.Topic, Number: o.Partition}] = o.Offset })
	return offsets, err
}

// Extent gives where a topic's partitions begin and end. A topic that does not exist has none.
func Extent(ctx context.Context, admin *kadm.Client, topic string) (starts, ends source.Offsets, err error) {
	starts, err = ListedOffsets(admin.ListStartOffsets(ctx, topic))
	if err == nil {
		ends, err = ListedOffsets(admin.ListEndOffsets(ctx, topic))
	}
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, fmt.Errorf("cannot list the offsets of %s: %w", topic, err)
	}
	return starts, ends, nil
}

// Commits gives the group's commit for every partition of the topics.
func Commits(ctx context.Context, admin *kadm.Client, group string, topics kadm.TopicDetails) (map[source.Partition]source.Commit, error) {
	fetched, err := admin.FetchOffsets(ctx, group)
	if err == nil {
		err = fetched.Error()
	}
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, err
	}
	commits := map[source.Partition]source.Commit{}
	for _, topic := range topics {
		for number := range topic.Partitions {
			c, found := fetched.Lookup(topic.Topic, number)
			if !found {
				c.At = -1
			}
			commit, err := source.ParseCommit(c.At, c.Metadata, topic.ID.String())
			if err != nil {
				return nil, err
			}
			commits[source.Partition{Topic: topic.Topic, Number: number}] = commit
		}
	}
	return commits, nil
}

// Cluster is the indexer's topics, for commands that look at them.
type Cluster struct {
	Admin  *kadm.Client
	Topics []string
}

// Group is where a consumer group stands.
type Group struct {
	Commits map[source.Partition]source.Commit
	// Active says that it had members just before Commits was read.
	Active bool
}

// Group describes a group, which need not exist.
func (c Cluster) Group(ctx context.Context, name string) (g Group, err error) {
	described, err := c.Admin.DescribeGroups(ctx, name)
	if err == nil {
		err = described.Error()
	}
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return g, err
	}
	g.Active = len(described[name].Members) > 0
	topics, err := c.Admin.ListTopics(ctx, c.Topics...)
	if err == nil {
		err = topics.Error()
	}
	if err == nil {
		g.Commits, err = Commits(ctx, c.Admin, name, topics)
	}
	return g, err
}

// Leased gives the offsets before which the group may have written documents. They can be past its committed offsets.
func (g Group) Leased() source.Offsets {
	leased := source.Offsets{}
	for id, c := range g.Commits {
		leased[id] = max(0, c.Offset, c.Until)
	}
	return leased
}
