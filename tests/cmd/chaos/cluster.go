package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

// cluster harms the brokers. Each fault ends with all replicas in sync, so Kafka never loses what it has acknowledged.
type cluster struct {
	rig *harness.Rig
	set servers.Set

	killed *servers.Broker
	// before holds the topic's partitions as they were before the reassignment.
	before kadm.PartitionDetails
}

func (c *cluster) faults(ctx context.Context) []fault {
	kill := func(kind, name string, find func(context.Context) int32) fault {
		begin := func() {
			c.killed = c.set.Broker(find(ctx))
			c.rig.Must(c.killed.Kill())
		}
		end := func() {
			c.rig.Must(c.killed.Start(ctx))
			c.inSync(ctx)
		}
		return fault{kind: kind, name: name, begin: begin, end: end, shortest: time.Second, longest: 8 * time.Second}
	}
	return []fault{
		kill("leader", "kill -9 of a busy partition's leader", c.busyLeader),
		kill("coordinator", "kill -9 of the group's coordinator", c.coordinator),
		{
			kind: "reassignment", name: "every partition reassigned off its leader, and back", shortest: time.Second, longest: 4 * time.Second,
			begin: func() { c.dropLeaders(ctx) }, end: func() { c.reassign(ctx, func(p kadm.PartitionDetail) []int32 { return p.Replicas }) },
		},
	}
}

// inSync gives the partitions of the first group's topic, once every topic has all its replicas in sync.
func (c *cluster) inSync(ctx context.Context) kadm.PartitionDetails {
	var metadata kadm.Metadata
	await(ctx, c.rig, "all replicas to be in sync", func() (err error) {
		if metadata, err = c.rig.Admin().Metadata(ctx); err != nil {
			return err
		}
		metadata.Topics.EachPartition(func(p kadm.PartitionDetail) {
			if p.Err != nil || len(p.ISR) < len(p.Replicas) {
				err = errors.New(p.Topic + " is not")
			}
		})
		return err
	})
	return metadata.Topics[c.rig.Topic].Partitions
}

// busyLeader gives the leader of a partition that is being written to.
func (c *cluster) busyLeader(ctx context.Context) int32 {
	ends, busy := map[int32]int64{}, int32(0)
	await(ctx, c.rig, "a partition to grow", func() error {
		listed, err := c.rig.Admin().ListEndOffsets(ctx, c.rig.Topic)
		if err := errors.Join(err, listed.Error()); err != nil {
			return err
		}
		for partition, end := range listed[c.rig.Topic] {
			if earlier, seen := ends[partition]; seen && end.Offset > earlier {
				busy = partition
				return nil
			}
			ends[partition] = end.Offset
		}
		return errors.New("none has")
	})
	return c.inSync(ctx)[busy].Leader
}

func (c *cluster) coordinator(ctx context.Context) (id int32) {
	c.inSync(ctx)
	await(ctx, c.rig, "the group's coordinator", func() error {
		found := c.rig.Admin().FindGroupCoordinators(ctx, c.rig.Group)[c.rig.Group]
		id = found.NodeID
		return found.Err
	})
	return id
}

// dropLeaders deletes each partition's leading replica. Three brokers have no room to move one
// of three replicas to, but putting it back afterwards copies the whole log as a move would.
func (c *cluster) dropLeaders(ctx context.Context) {
	c.before = c.inSync(ctx)
	c.reassign(ctx, func(p kadm.PartitionDetail) []int32 {
		return slices.DeleteFunc(slices.Clone(p.Replicas), func(id int32) bool { return id == p.Leader })
	})
}

// reassign returns once each partition is on the brokers that replicas picks for it.
func (c *cluster) reassign(ctx context.Context, replicas func(before kadm.PartitionDetail) []int32) {
	var request kadm.AlterPartitionAssignmentsReq
	for _, p := range c.before {
		request.Assign(p.Topic, p.Partition, replicas(p))
	}
	await(ctx, c.rig, "Kafka to take the reassignment", func() error {
		answers, err := c.rig.Admin().AlterPartitionAssignments(ctx, request)
		return errors.Join(err, answers.Error())
	})
	await(ctx, c.rig, "the reassignment to end", func() error {
		for id, p := range c.inSync(ctx) {
			if !slices.Equal(p.Replicas, replicas(c.before[id])) {
				return errors.New("a partition has other replicas")
			}
		}
		return nil
	})
}
