package forward

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

const (
	// transactionBytes is within what a topic takes in one batch by default, even if nothing compresses.
	transactionBytes = 1_000_000
	// After a round of less than fullRound, the next waits until roundInterval has passed.
	// Each transaction costs the brokers several writes, however little it holds.
	fullRound     = 256 << 10
	roundInterval = 100 * time.Millisecond
)

// Producer forwards the records of one partition, in the order in which they are added.
// It sends them in rounds, each of which has all that came during the one before.
type Producer struct {
	forwarder *Forwarder
	ctx       context.Context //nolint:containedctx // ends with the hold on the partition

	mu        sync.Mutex
	gathering *round // nil if no round is yet to begin
	// turn is held by the round that is being sent. It guards the rest.
	turn    sync.Mutex
	session session
	// maxBytes has what one transaction may hold, for each topic that has refused transactionBytes.
	maxBytes map[string]int
}

type round struct {
	byTopic map[string][]Record
	bytes   int
	done    chan struct{}
}

// NewProducer makes the producer of an input partition. It connects at its first record, and does nothing more once ctx has ended.
// confirm must succeed only while no other member owns the partition.
func (f *Forwarder) NewProducer(ctx context.Context, topic string, partition int32, confirm func(context.Context) error) *Producer {
	id := fmt.Sprintf("%s%s-%d", transactionalIDPrefix(f.group), topic, partition)
	return &Producer{
		forwarder: f, ctx: ctx, maxBytes: map[string]int{},
		session: session{connection: f.connection, outages: f.retrier.Tracker, transactionalID: id, confirm: confirm},
	}
}

// Add gives a channel that closes once the records are durable, or the producer's context has ended. Until then it keeps their sources.
func (p *Producer) Add(records []Record) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.gathering == nil {
		p.gathering = &round{byTopic: map[string][]Record{}, done: make(chan struct{})}
		p.forwarder.metrics.waiting.Store(p.gathering, time.Now())
		go p.sendRound()
	}
	r := p.gathering
	for i := range records {
		topic := records[i].Topic
		r.byTopic[topic] = append(r.byTopic[topic], records[i])
		r.bytes += records[i].size()
	}
	return r.done
}

func (p *Producer) sendRound() {
	p.turn.Lock()
	defer p.turn.Unlock()
	p.mu.Lock()
	r := p.gathering
	p.gathering = nil
	p.mu.Unlock()

	began := time.Now()
	for topic, records := range r.byTopic {
		p.send(topic, records)
	}
	p.forwarder.metrics.waiting.Delete(r)
	close(r.done)
	if r.bytes < fullRound {
		time.Sleep(roundInterval - time.Since(began))
	}
}

// send writes the records in as many transactions as the topic's size limit demands.
func (p *Producer) send(topic string, records []Record) {
	p.forwarder.retry(p.ctx, topic, func() error {
		for len(records) > 0 {
			n, size := p.fitting(topic, records)
			err := p.session.commit(p.ctx, topic, records[:n])
			switch first := &records[0]; {
			case err == nil:
				p.forwarder.metrics.count(topic, records[:n])
				records = records[n:]
			case isTooLarge(err) && n > 1:
				p.maxBytes[topic] = size / 2
			case isTooLarge(err) && first.Source != nil && first.wholeSize == 0:
				p.forwarder.warnOfTruncation(first)
				first.truncate()
			default:
				return err
			}
		}
		return nil
	})
}

// fitting gives how many of the records go into the next transaction, which is at least one, and their size.
func (p *Producer) fitting(topic string, records []Record) (n, size int) {
	limit, lowered := p.maxBytes[topic]
	if !lowered {
		limit = transactionBytes
	}
	for n < len(records) && (n == 0 || size+records[n].size() <= limit) {
		size += records[n].size()
		n++
	}
	return n, size
}

func isTooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}
