package forward

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

const (
	// patience bounds one attempt, which the client would otherwise retry without a word.
	patience = 30 * time.Second
	// maxRecordBytes is within the largest request that a broker takes by default.
	maxRecordBytes = 64 << 20
)

var errNoAnswer = errors.New("Kafka did not finish a transaction in " + patience.String() + "; check that the topic's leaders and replicas are up")

// session is a hold on a transactional id. Taking the id makes Kafka abort what its last holder left open,
// and refuse all that this one sends later. After any failure the session takes the id anew, with a new client.
type session struct {
	connection      *kafkaclient.Connection
	outages         *outage.Tracker
	transactionalID string
	confirm         func(context.Context) error

	client *kgo.Client // nil while the id is not held
	close  context.CancelFunc
	// found has the topics that this client knows to exist.
	found map[string]bool
}

// commit writes records of one topic in one transaction. After an error the topic may have them or not.
func (s *session) commit(ctx context.Context, topic string, records []Record) error {
	err := s.open(ctx)
	if err == nil {
		err = s.attempt(ctx, func(ctx context.Context) error { return s.transact(ctx, topic, records) })
	}
	if err != nil && s.client != nil {
		s.close()
		s.client = nil
	}
	return err
}

// open takes the id. Kafka gives it to whoever asks last, so only a hold on the partition that is confirmed afterwards
// shows that any later owner will fence this one. Asking beforehand too spares the present owner being fenced by a former one.
func (s *session) open(ctx context.Context) (err error) {
	if s.client != nil {
		return nil
	}
	if err := s.confirm(ctx); err != nil {
		return err
	}
	s.client, err = s.connection.NewClient(clientName, s.outages,
		kgo.TransactionalID(s.transactionalID), kgo.RecordPartitioner(kgo.StickyKeyPartitioner(kgo.KafkaHasher(hashStream))),
		kgo.ProducerBatchCompression(kgo.SnappyCompression()), kgo.ProducerBatchMaxBytes(maxRecordBytes),
		// A few retries ride out a change of leader. With no limit, the reason for a lasting refusal would never be told.
		kgo.RecordRetries(5), kgo.RetryTimeout(patience/3))
	if err != nil {
		return err
	}
	var held context.Context
	held, s.close = context.WithCancel(ctx)
	context.AfterFunc(held, s.client.Close)
	s.found = map[string]bool{}
	err = s.attempt(ctx, func(ctx context.Context) error {
		_, _, err := s.client.ProducerID(ctx)
		return err
	})
	if err != nil {
		return err
	}
	return s.confirm(ctx)
}

// attempt closes the client if try takes too long, since nothing else ends the wait for records that have been sent.
func (s *session) attempt(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errNoAnswer)
	defer cancel()
	defer context.AfterFunc(ctx, s.close)()
	err := try(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *session) transact(ctx context.Context, topic string, records []Record) error {
	if !s.found[topic] {
		if err := layout(topic).Await(ctx, s.client, s.outages); err != nil {
			return err
		}
		s.found[topic] = true
	}
	if err := s.client.BeginTransaction(); err != nil {
		return err
	}
	if err := s.client.ProduceSync(ctx, encode(records)...).FirstErr(); err != nil {
		return err
	}
	return s.client.EndTransaction(ctx, kgo.TryCommit)
}
