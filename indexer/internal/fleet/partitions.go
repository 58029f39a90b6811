package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/tailrace-logs/tailrace/indexer/internal/health"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
)

// A partition is hot when it takes hotRate, and hotFactor times the mean of its topic's others.
const hotRate, hotFactor = 1e6, 3

// Partition is one partition of chunks.
type Partition struct {
	Topic  string `json:"topic"`
	Number int32  `json:"partition"`
	// Owner is the address of the indexer that reads it, and the end of its member id.
	Owner string `json:"owner"`
	// WaitingChunks are those after the group's last checkpoint.
	WaitingChunks  int64 `json:"waiting_chunks"`
	WaitingSeconds int64 `json:"waiting_seconds"`
	Lagging        bool  `json:"lagging"`

	Rate        uint64 `json:"bytes_per_second"`
	Hot         bool   `json:"hot"`
	Busiest     string `json:"busiest_host"`
	BusiestRate uint64 `json:"busiest_bytes_per_second"`
}

// describePartitions asks for each partition's owner and lag.
func (f *Fleet) describePartitions(ctx context.Context, now time.Time) (partitions []Partition, err error) {
	described, err := f.Admin.DescribeGroups(ctx, f.Group)
	err = cmp.Or(err, described.Error())
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, err
	}
	topics, err := f.Admin.ListTopics(ctx, f.Topics...)
	if err != nil {
		return nil, err
	}
	commits, err := kafka.Commits(ctx, f.Admin, f.Group, topics)
	if err != nil {
		return nil, err
	}
	owners, members := ownersIn(described[f.Group])
	f.replicas.members = members
	backlogs := map[source.Partition]*heartbeat.BacklogAge{}
	for _, topic := range f.Topics {
		starts, ends, err := kafka.Extent(ctx, f.Admin, topic)
		if err != nil {
			return nil, err
		}
		for id, end := range ends {
			backlogs[id] = cmp.Or(f.backlogs[id], new(heartbeat.BacklogAge))
			done := min(end, max(starts[id], commits[id].Offset))
			waited := backlogs[id].Observe(now, end, done)
			partitions = append(partitions, Partition{
				Topic: id.Topic, Number: id.Number, Owner: owners[id], WaitingChunks: end - done,
				WaitingSeconds: int64(waited.Seconds()), Lagging: waited > f.Checkpoint+time.Minute,
			})
		}
	}
	f.backlogs = backlogs
	slices.SortFunc(partitions, func(a, b Partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Number, b.Number))
	})
	return partitions, nil
}

func ownersIn(group kadm.DescribedGroup) (owners map[source.Partition]string, members map[string]health.Member) {
	owners, members = map[source.Partition]string{}, map[string]health.Member{}
	for _, member := range group.Members {
		m := health.Member{Name: strings.TrimPrefix(member.ClientHost, "/") + " #" + member.MemberID[max(0, len(member.MemberID)-4):]}
		if assigned, known := member.Assigned.AsConsumer(); known {
			for _, topic := range assigned.Topics {
				m.Partitions += len(topic.Partitions)
				for _, number := range topic.Partitions {
					owners[source.Partition{Topic: topic.Topic, Number: number}] = m.Name
				}
			}
		}
		members[member.MemberID] = m
	}
	return owners, members
}

// partitionsWithRates gives the partitions with what the hosts say that they send to each.
func (f *Fleet) partitionsWithRates() []Partition {
	partitions := append([]Partition{}, f.partitions...)
	byID := map[source.Partition]*Partition{}
	rates, counts := map[string]uint64{}, map[string]uint64{}
	for i, p := range partitions {
		byID[source.Partition{Topic: p.Topic, Number: p.Number}] = &partitions[i]
		counts[p.Topic]++
	}
	for _, h := range f.roster.hosts {
		if h.state(f.asOf) == Silent {
			continue
		}
		for _, flow := range h.flows {
			p := byID[source.Partition{Topic: flow.topic.Value(), Number: flow.partition}]
			if p == nil {
				continue
			}
			p.Rate += flow.rate
			rates[p.Topic] += flow.rate
			if flow.rate > p.BusiestRate {
				p.Busiest, p.BusiestRate = h.Name, flow.rate
			}
		}
	}
	for _, p := range byID {
		p.Hot = p.Rate >= hotRate && p.Rate*(counts[p.Topic]-1) > hotFactor*(rates[p.Topic]-p.Rate)
	}
	return partitions
}
