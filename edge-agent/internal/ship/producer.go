package ship

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

const (
	// maxBatch is just under a broker's default limit, were the batch not to compress at all.
	maxBatch = 1 << 20
	// recountEvery is how soon new streams can use added partitions, and how soon a raised size limit is found.
	recountEvery = 5 * time.Minute
	// heartbeatTopicWait is the longest that the creation of the heartbeat topic delays the first chunk.
	heartbeatTopicWait = 5 * time.Second
)

// Record is an encoded chunk and its stream's partition.
type Record struct {
	Value     []byte
	Partition int32
}

// Producer is the Sender that writes to Kafka. Each topic may be used by one goroutine at a time.
type Producer struct {
	client  *kgo.Client
	outages *outage.Tracker

	mu     sync.Mutex
	topics map[string]*topic
}

// topic is what the producer has learnt of a topic.
type topic struct {
	name       string
	partitions int32 // 0 if it must be looked up
	learntAt   time.Time
	maxBytes   int // of the records sent together; 0 until the topic refuses some

	clock                *kafkaclient.Clock
	heartbeatTopicSought bool
}

// NewProducer does not connect yet.
func NewProducer(config settings.Kafka, outages *outage.Tracker) (*Producer, error) {
	client, err := config.NewClient("tailrace-edge-agent", outages,
		kgo.RequiredAcks(kgo.AllISRAcks()),
		// The indexer drops repeats, and a stream has one chunk on its way at a time.
		kgo.DisableIdempotentWrite(),
		kgo.MaxProduceRequestsInflightPerBroker(4),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchMaxBytes(maxBatch),
		kgo.MaxBufferedRecords(1<<20),
		kgo.ProducerLinger(20*time.Millisecond), // ProduceSync cuts it short, except for a topic's first records
		// Send retries for ever; failing early lets it name the cause.
		kgo.RecordRetries(3),
		kgo.UnknownTopicRetries(1),
		compression(config.Compression),
	)
	if err != nil {
		return nil, fmt.Errorf("cannot set up the Kafka client: %w", err)
	}
	return &Producer{client: client, outages: outages, topics: map[string]*topic{}}, nil
}

// Close abandons what is on its way.
func (p *Producer) Close() { p.client.Close() }

func (p *Producer) topic(name string) *topic {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.topics[name] == nil {
		p.topics[name] = &topic{name: name, clock: heartbeat.Clock(p.client, name)}
	}
	return p.topics[name]
}

// Partitions waits until the topic exists, and counts its partitions. It fails only when ctx ends.
func (p *Producer) Partitions(ctx context.Context, name string) (count int32, err error) {
	t := p.topic(name)
	if time.Since(t.learntAt) > recountEvery {
		t.partitions = 0
		t.maxBytes = 0
		t.learntAt = time.Now()
	}
	if t.partitions == 0 {
		t.partitions, err = kafkaclient.ChunkTopic(name).Ensure(ctx, p.client, p.outages)
	}
	if err == nil && !t.heartbeatTopicSought {
		t.heartbeatTopicSought = true
		// The first chunk needs Kafka's time, which the heartbeat topic tells. The heartbeats report its faults.
		brief, cancel := context.WithTimeout(ctx, heartbeatTopicWait)
		defer cancel()
		_ = heartbeat.Topic(name).Await(brief, p.client, p.outages)
	}
	return t.partitions, err
}

// Send returns once Kafka has every record, each of another stream. It fails only when ctx ends.
func (p *Producer) Send(ctx context.Context, name string, records []Record) error {
	t, subject := p.topic(name), "Writing to Kafka topic "+name
	pending := make([]delivery, len(records))
	read := time.Now()
	for i, record := range records {
		pending[i] = delivery{Record: record, read: read}
	}
	for attempt := 0; len(pending) > 0; {
		if _, err := p.Partitions(ctx, name); err != nil {
			return err
		}
		var err error
		pending, err = p.sendSome(ctx, t, pending)
		if err == nil {
			p.outages.Clear(subject)
			continue
		}
		if errors.Is(err, kerr.InvalidRecord) { // the client does not pass on the broker's own words
			err = fmt.Errorf("%w The likely cause: %s", err, kafkaclient.CompactionRemedy)
		}
		kafkaclient.NoteFailure(ctx, p.outages, subject, err)
		t.clock.Failed(err)
		// The topic may have been deleted, or made again; the client would hold on to the old one.
		p.client.PurgeTopicsFromClient(name)
		t.partitions = 0
		if err := outage.Backoff(ctx, attempt); err != nil {
			return err
		}
		attempt++
	}
	return nil
}

// sendSome sends as much as the topic takes at once, and gives what is left.
func (p *Producer) sendSome(ctx context.Context, t *topic, pending []delivery) ([]delivery, error) {
	if err := t.clock.Sync(ctx); err != nil {
		return pending, err
	}
	records := make([]*kgo.Record, 0, len(pending))
	sent := make(map[*kgo.Record]*delivery, len(pending))
	size := 0
	for i := range pending {
		d := &pending[i]
		d.redate(t.clock)
		value := d.next(t.maxBytes)
		if t.maxBytes > 0 && size > 0 && size+len(value) > t.maxBytes {
			break
		}
		// Only a topic that was made again, smaller, lacks the stream's partition.
		record := t.clock.Stamp(&kgo.Record{Topic: t.name, Partition: d.Partition % t.partitions, Value: value})
		records = append(records, record)
		sent[record] = d
		size += len(value)
	}
	var failure error
	for _, result := range p.client.ProduceSync(ctx, records...) {
		if result.Err == nil {
			sent[result.Record].advance()
		} else {
			failure = result.Err
		}
	}
	if errors.Is(failure, kerr.MessageTooLarge) || errors.Is(failure, kerr.RecordListTooLarge) {
		if size > minPiece {
			t.maxBytes = min(size, maxBatch) / 2
			failure = nil
		} else {
			failure = fmt.Errorf("%w; raise the topic's max.message.bytes", failure)
		}
	}
	return undelivered(pending), failure
}
