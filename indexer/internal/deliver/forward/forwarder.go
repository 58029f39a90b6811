package forward

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/time/rate"

	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

const clientName = "tailrace-indexer"

// Forwarder is what the producers of one process share.
type Forwarder struct {
	connection *kafkaclient.Connection
	group      string
	retrier    outage.Retrier
	metrics    *metrics
	rules      atomic.Pointer[Rules]
	truncation rate.Sometimes
}

// New makes a Forwarder that forwards nothing until Use gives it rules.
func New(connection *kafkaclient.Connection, group string, outages *outage.Tracker, registry prometheus.Registerer) *Forwarder {
	return &Forwarder{
		connection: connection, group: group, retrier: outage.Retrier{Tracker: outages},
		metrics: newMetrics(registry), truncation: rate.Sometimes{Interval: time.Minute},
	}
}

// Rules gives nil while nothing is forwarded. It takes nil.
func (f *Forwarder) Rules() *Rules {
	if f == nil {
		return nil
	}
	return f.rules.Load()
}

// Use puts rules, which may be nil, in force. Until ctx ends it creates their missing topics in the
// background, so that consumers can subscribe, and a refusal is reported, before the first document.
func (f *Forwarder) Use(ctx context.Context, rules *Rules) {
	former := f.rules.Swap(rules)
	if rules == nil {
		return
	}
	for _, topic := range rules.topics {
		if !former.has(topic) {
			f.metrics.show(topic)
			go f.retry(ctx, topic, func() error { return f.create(ctx, topic) })
		}
	}
}

func (f *Forwarder) create(ctx context.Context, topic string) error {
	client, err := f.connection.NewClient(clientName, f.retrier.Tracker)
	if err != nil {
		return err
	}
	defer client.Close()
	return layout(topic).Await(ctx, client, f.retrier.Tracker)
}

// retry calls try until it succeeds, ctx ends, or a reload takes the topic away.
func (f *Forwarder) retry(ctx context.Context, topic string, try func() error) {
	_ = f.retrier.Retry(ctx, func() []outage.Failure {
		if !f.Rules().has(topic) {
			return nil
		}
		err := try()
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			f.metrics.failures.WithLabelValues(topic).Inc()
		}
		return []outage.Failure{{Subject: OutageSubject + topic, Cause: f.explain(err, topic)}}
	})
}

// explain adds the remedy.
func (f *Forwarder) explain(err error, topic string) error {
	var remedy string
	switch {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		remedy = "give the indexer's user ACLs for Write and Create on the topic " + topic
	case errors.Is(err, kerr.TransactionalIDAuthorizationFailed):
		remedy = "give the indexer's user an ACL for Write on the transactional ids " + transactionalIDPrefix(f.group) + "*"
	case errors.Is(err, kerr.CoordinatorNotAvailable):
		remedy = kafkaclient.TransactionsRemedy
	case errors.Is(err, kerr.ProducerFenced), errors.Is(err, kerr.InvalidProducerEpoch):
		remedy = "another indexer has taken the partition, or this one was paused for too long"
	case isTooLarge(err):
		remedy = "raise the topic's max.message.bytes"
	default:
		return err
	}
	return fmt.Errorf("%w; %s", err, remedy)
}

func (f *Forwarder) warnOfTruncation(r *Record) {
	f.truncation.Do(func() {
		f.retrier.Tracker.Warn(fmt.Sprintf("the forward topic %s refuses the %d bytes of document %s in %s, so it gets the document truncated; "+
			"raise the topic's max.message.bytes. This is logged at most once a minute", r.Topic, len(r.Source), r.AppendID(nil), r.Index))
	})
}

// layout says how a topic is created. It is compacted, and also expires as the
// cluster's other topics do, since most keys are never written again.
func layout(topic string) kafkaclient.Topic {
	return kafkaclient.Topic{Name: topic, Partitions: 12, Settings: []kafkaclient.Setting{
		{Name: "cleanup.policy", Values: []string{"compact,delete"}},
		{Name: "max.message.bytes", Values: []string{"8388608", "4194304", "2097152"}},
		kafkaclient.BrokerTime,
	}}
}

func transactionalIDPrefix(group string) string { return group + "-forward-" }

// AddNeeds adds what forwarding must be allowed. It takes nil.
func (r *Rules) AddNeeds(needs *kafkaclient.Needs, group string) {
	if r == nil {
		return
	}
	for _, topic := range r.topics {
		needs.Write = append(needs.Write, layout(topic))
	}
	needs.TransactionalIDPrefix = transactionalIDPrefix(group)
}
