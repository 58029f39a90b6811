package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// CreateTopic returns once the rig's topic is there, with so many partitions and a replica on each broker.
func (r *Rig) CreateTopic(partitions int) {
	r.T.Helper()
	_, err := r.Admin().CreateTopic(context.Background(), int32(partitions), int16(len(r.Brokers)), nil, r.Topic)
	r.Must(err)
	r.WaitForPartitions(partitions)
}

// WaitForPartitions returns once the broker serves so many. The controller answers a change before the broker applies it.
func (r *Rig) WaitForPartitions(count int) {
	r.T.Helper()
	r.WaitFor("the broker to serve the topic", func() bool {
		ends, err := r.Admin().ListEndOffsets(context.Background(), r.Topic)
		return err == nil && ends.Error() == nil && len(ends[r.Topic]) == count
	})
}

// DeleteTopic returns once the broker, too, has let go of the rig's topic, and takes no more writes to it.
func (r *Rig) DeleteTopic() {
	r.T.Helper()
	id := func() kadm.TopicID {
		topics, err := r.Admin().ListTopics(context.Background(), r.Topic)
		r.Must(err)
		return topics[r.Topic].ID
	}
	old := id()
	_, err := r.Admin().DeleteTopic(context.Background(), r.Topic)
	r.Must(err)
	r.WaitFor("the broker to delete the topic", func() bool { return id() != old })
}

// Ends gives the end offset of each partition of a topic, and their sum.
func (r *Rig) Ends(topic string) (ends kadm.Offsets, records int64) {
	r.T.Helper()
	listed, err := r.Admin().ListEndOffsets(context.Background(), topic)
	r.Must(errors.Join(err, listed.Error()))
	for _, end := range listed[topic] {
		records += end.Offset
	}
	return listed.Offsets(), records
}

// Records reads all that a topic holds now, none of which may have been deleted.
func (r *Rig) Records(topic string, visit func(*kgo.Record)) {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), r.Patience)
	defer cancel()
	consumer := r.kafkaClient([]kgo.Opt{kgo.ConsumeTopics(topic), kgo.FetchMaxWait(100 * time.Millisecond)})
	defer consumer.Close()
	for _, left := r.Ends(topic); left > 0; {
		fetches := consumer.PollFetches(ctx)
		r.Must(fetches.Err())
		fetches.EachRecord(visit)
		left -= int64(fetches.NumRecords())
	}
}

// Uncommitted counts the records of the rig's topic that lie past its group's commits.
func (r *Rig) Uncommitted() int64 {
	r.T.Helper()
	_, records := r.Ends(r.Topic)
	commits, _ := r.Admin().FetchOffsets(context.Background(), r.Group) // a group may not exist yet
	for _, commit := range commits[r.Topic] {
		records -= max(0, commit.At)
	}
	return records
}

// WaitForCheckpoint returns once the group has committed all that the topic holds.
func (r *Rig) WaitForCheckpoint() {
	r.T.Helper()
	r.WaitFor("a checkpoint", func() bool { return r.Uncommitted() == 0 })
}

// WaitForMembers returns once the group is stable with so many members, each of which has partitions, and gives their ids.
func (r *Rig) WaitForMembers(count int) (ids []string) {
	r.T.Helper()
	r.WaitFor(fmt.Sprint(count, " members with partitions"), func() bool {
		groups, _ := r.Admin().DescribeGroups(context.Background(), r.Group)
		group := groups[r.Group]
		ids = nil
		for _, member := range group.Members {
			if assigned, ok := member.Assigned.AsConsumer(); ok && len(assigned.Topics) > 0 {
				ids = append(ids, member.MemberID)
			}
		}
		return group.State == "Stable" && len(group.Members) == count && len(ids) == count
	})
	slices.Sort(ids)
	return ids
}
