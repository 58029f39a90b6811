package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

const (
	// browseBytes is what one poll may decompress. More is no faster.
	browseBytes = 8 << 20
	// A poll that brings nothing ends after browsePoll.
	browsePoll = 200 * time.Millisecond
	// listInterval is how often the partitions are listed again.
	listInterval = 5 * time.Second
)

// Browser reads records outside any group, and leaves no trace in Kafka.
type Browser struct {
	Connection *kafkaclient.Connection
	Outages    *outage.Tracker
	// From and Ends bound the reading. With nil Ends it goes on, in new partitions too, until ctx ends.
	// The visitor may lower an end, to leave out the rest of a partition.
	From, Ends source.Offsets
	// MaxBatch, if set, is the most that one record batch may decompress to.
	MaxBatch int
	// Polled, if set, is called after the records of each poll, and several times a second without any.
	Polled func() error
}

// Read passes each partition's records to visit, in order. A batch that is too
// large comes as one record with no value, and a transaction marker not at all.
func (b Browser) Read(ctx context.Context, visit func(source.Partition, *kgo.Record) error) error {
	budget, err := NewFetchBudget(browseBytes, cmp.Or(b.MaxBatch, MaxBatchBytes))
	if err != nil {
		return err
	}
	client, err := b.Connection.NewClient(ClientName, b.Outages, budget.ClientOptions(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{}),
		kgo.FetchMaxBytes(2<<20), kgo.FetchMaxPartitionBytes(512<<10), kgo.FetchMaxWait(browsePoll), kgo.MaxConcurrentFetches(2))...)
	if err != nil {
		return err
	}
	defer client.Close()
	r := &browsing{Browser: b, client: client, budget: budget, next: source.Offsets{}, visit: visit}
	for id, from := range b.From {
		if b.Ends == nil || from < b.Ends[id] {
			r.add(id, from)
		}
	}
	for listed := time.Now(); len(r.next) > 0; {
		if err := r.poll(ctx); err != nil {
			return err
		}
		if time.Since(listed) > listInterval {
			listed = time.Now()
			if err := r.listPartitions(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// browsing is one call of Read.
type browsing struct {
	Browser
	client *kgo.Client
	budget *FetchBudget
	next   source.Offsets // of the partitions that have not ended
	visit  func(source.Partition, *kgo.Record) error
}

func (r *browsing) add(id source.Partition, from int64) {
	r.next[id] = from
	r.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{id.Topic: {id.Number: kgo.NewOffset().At(from)}})
}

func (r *browsing) poll(ctx context.Context) (err error) {
	brief, cancel := context.WithTimeout(ctx, browsePoll)
	defer cancel()
	r.budget.Poll(brief, r.client).EachPartition(func(p kgo.FetchTopicPartition) {
		id := source.Partition{Topic: p.Topic, Number: p.Partition}
		if _, reading := r.next[id]; reading && err == nil {
			err = r.take(id, p)
		} else if p.Topic != "" && p.Partition < 0 { // a fault of the whole topic
			r.Outages.Fail("Kafka topic "+p.Topic, p.Err)
		}
	})
	err = cmp.Or(err, context.Cause(ctx))
	if err != nil || r.Polled == nil {
		return err
	}
	return r.Polled()
}

func (r *browsing) take(id source.Partition, p kgo.FetchTopicPartition) error {
	subject := "Kafka topic " + id.Topic
	switch large, tooLarge := errors.AsType[*kgo.ErrDecompressTooLarge](p.Err); {
	case tooLarge:
		p.Records = append(p.Records, &kgo.Record{Offset: large.NextOffset - 1})
		r.client.SetOffsets(map[string]map[int32]kgo.EpochOffset{id.Topic: {id.Number: {Epoch: -1, Offset: large.NextOffset}}})
	case p.Err == nil:
		r.Outages.Clear(subject)
	case errors.Is(p.Err, kerr.UnknownTopicID):
		return fmt.Errorf("the topic %s was deleted while it was being read", id.Topic)
	default:
		r.Outages.Fail(subject, p.Err)
	}
	if len(p.Records) > 0 && min(p.LogStartOffset, p.Records[0].Offset) > r.next[id] {
		return overtaken(id)
	}
	for _, record := range p.Records {
		r.next[id] = record.Offset + 1
		if !record.Attrs.IsControl() && (r.Ends == nil || record.Offset < r.Ends[id]) {
			if err := r.visit(id, record); err != nil {
				return err
			}
		}
	}
	if r.Ends != nil && r.next[id] >= r.Ends[id] {
		delete(r.next, id)
		r.client.RemoveConsumePartitions(map[string][]int32{id.Topic: {id.Number}})
	}
	return nil
}

// overtaken says that retention has deleted records before they were read.
func overtaken(id source.Partition) error {
	return fmt.Errorf("records of %s were deleted before they could be read; run the command again, with a later --from if Kafka's retention is that close", id)
}

// listPartitions finds what no fetch tells of: new partitions, and those that were emptied.
func (r *browsing) listPartitions(ctx context.Context) error {
	topics := kadm.TopicsSet{}
	for id := range r.next {
		topics.Add(id.Topic, id.Number)
	}
	if len(topics) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	starts, err := ListedOffsets(kadm.NewClient(r.client).ListStartOffsets(ctx, topics.Topics()...))
	if err != nil {
		return nil //nolint:nilerr // fetching reports a broker that is away
	}
	for id, start := range starts {
		switch next, reading := r.next[id]; {
		case !reading && r.Ends == nil:
			r.add(id, start)
		case reading && r.Ends != nil && start >= r.Ends[id] && next < start:
			return overtaken(id)
		}
	}
	return nil
}
