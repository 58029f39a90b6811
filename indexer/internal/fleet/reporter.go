package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/health"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

const (
	reportEvery = 5 * time.Second
	// A replica's first reports come sooner, since it joins the group and meets its sources in those moments.
	firstReports, firstReportsEvery = 10, time.Second
	// sendTimeout bounds one report, and stopTimeout the last, which delays the indexer's end.
	sendTimeout, stopTimeout = 5 * time.Second, time.Second
)

// Reporter publishes one replica's health. Nothing waits for it, and a report that cannot be sent is left out.
type Reporter struct {
	Connection *kafkaclient.Connection
	Group      string
	Log        *zap.Logger
	// Report gives the replica's health now.
	Report func() *health.Report
	// Store, if set, takes the reports that Kafka refuses. It serves only while the engine does.
	Store state.Store

	client *kgo.Client
	// outages are the reporter's own, so that they never make the indexer unready.
	outages *outage.Tracker
	// exists says that the last report went into the topic, and warned that its refusal has been logged.
	exists, warned bool
}

// Run reports until ctx ends, and then says that the replica has stopped.
func (r *Reporter) Run(ctx context.Context) {
	topic := health.Topic(r.Group)
	r.outages = outage.NewTracker(zap.NewNop())
	var err error
	r.client, err = r.Connection.NewClient(kafka.ClientName, r.outages, kgo.DefaultProduceTopic(topic.Name), kgo.DisableIdempotentWrite(), kgo.RecordRetries(2))
	if err != nil {
		return // The indexer's own client fails alike, and says why.
	}
	defer r.client.Close()
	for sent := 0; ctx.Err() == nil; sent++ {
		r.send(ctx, r.Report(), sendTimeout)
		pause := reportEvery
		if sent < firstReports {
			pause = firstReportsEvery
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	if r.exists {
		last := r.Report()
		last.Stopped = true
		r.send(context.WithoutCancel(ctx), last, stopTimeout)
	}
}

func (r *Reporter) send(ctx context.Context, report *health.Report, timeout time.Duration) {
	running := ctx
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	topic, value := health.Topic(r.Group), report.Encode()
	var err error
	if !r.exists {
		err = topic.Await(ctx, r.client, r.outages)
	}
	if err == nil {
		err = r.produce(ctx, &kgo.Record{Key: []byte(report.ID), Value: value})
	}
	if running.Err() != nil {
		return
	}
	r.exists = err == nil
	if errors.Is(err, kerr.UnknownTopicID) {
		r.client.PurgeTopicsFromClient(topic.Name) // It was deleted and made again.
	}
	refusal, isRefused := errors.AsType[*kerr.Error](err)
	if !isRefused || refusal.Retriable {
		return
	}
	if !r.warned {
		r.warned = true
		r.Log.Warn(fmt.Sprintf("Kafka refuses this indexer's health reports (%s), so they reach the fleet view only through the engine; "+
			"give its user ACLs for Read, Write and Create on the topic %s, or create that topic", refusal.Message, topic.Name))
	}
	if r.Store != nil && report.Member != "" {
		entry := state.Entry{Key: reportKey(report.Member), Version: uint64(report.Sent.UnixMilli()), Value: value}
		_ = r.Store.Save(ctx, []state.Entry{entry}) // The indexer's own writes report the engine's faults.
	}
}

// produce returns when ctx ends, which ProduceSync does not while a request is under way.
func (r *Reporter) produce(ctx context.Context, record *kgo.Record) error {
	done := make(chan error, 1)
	r.client.Produce(ctx, record, func(_ *kgo.Record, err error) { done <- err })
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// reportKey is where the state store has a member's report.
func reportKey(member string) string { return state.Key("health", member) }
