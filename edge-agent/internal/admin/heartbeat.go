package admin

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
	"github.com/tailrace-logs/tailrace/proto/fleetpb"
)

const (
	// heartbeatTimeout bounds the wait for the status, and for each topic.
	heartbeatTimeout = 5 * time.Second
	// lastHeartbeatTimeout is the longest that the last heartbeat delays an exit.
	lastHeartbeatTimeout = 2 * time.Second
)

// Heartbeats reports on one run to the fleet view. It has a Kafka client and a
// goroutine of its own, so that nothing that befalls it can hold up shipping.
type Heartbeats struct {
	inputs *Inputs
	// answer is the reply to the last request for the status, until it is taken. There is one request at a time.
	answer   chan input.Status
	client   *kgo.Client
	topics   []*topic
	key      []byte
	reporter *reporter
	meter    *Meter
	refusals *outage.Tracker
	skewed   bool
	// transient says that the host is to be forgotten at the end, unless it has bytes left to send.
	transient bool
	cancel    context.CancelFunc
	done      chan struct{}
}

type topic struct {
	kafkaclient.Topic
	exists bool
	clock  *kafkaclient.Clock
}

// StartHeartbeats beats until Stop. shipping holds the faults that heartbeats report.
func StartHeartbeats(config *settings.Config, inputs *Inputs, meter *Meter, shipping *outage.Tracker, log *zap.Logger) (*Heartbeats, error) {
	// This client's outages are not logged, since the shipping client logs the same ones.
	client, err := config.Kafka.NewClient("tailrace-edge-agent", outage.NewTracker(zap.NewNop()),
		kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite(), kgo.ProducerLinger(0),
		kgo.RecordRetries(3), kgo.ProducerBatchCompression(kgo.SnappyCompression()))
	if err != nil {
		return nil, fmt.Errorf("cannot set up the Kafka client: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	h := &Heartbeats{
		inputs: inputs, meter: meter, client: client, key: key(config), reporter: newReporter(config, shipping, inputs.Totals(), time.Now()),
		refusals: outage.NewTracker(log), cancel: cancel, done: make(chan struct{}), transient: config.ReadsStdin(),
	}
	for _, name := range config.Topics() {
		h.topics = append(h.topics, &topic{Topic: heartbeat.Topic(name), clock: heartbeat.Clock(client, name)})
	}
	go h.run(ctx)
	return h, nil
}

// Stop says that the host has stopped on purpose. Call it when the run has ended.
func (h *Heartbeats) Stop() {
	h.cancel()
	<-h.done
	ctx, cancel := context.WithTimeout(context.Background(), lastHeartbeatTimeout)
	defer cancel()
	status := h.inputs.Brief(heartbeat.MaxFiles)
	last := h.reporter.report(time.Now(), &status, h.meter.take())
	last.Stopped = true
	last.Rate = 0
	last.Flows = nil
	if h.transient && status.BehindBytes == 0 {
		last = nil
	}
	h.send(ctx, last)
	h.client.Close()
}

func (h *Heartbeats) run(ctx context.Context) {
	defer close(h.done)
	for {
		status := h.ask(ctx)
		if ctx.Err() != nil {
			return
		}
		// Jitter keeps a fleet that started together from beating in step.
		next := time.After(heartbeat.Interval - rand.N(heartbeat.Interval/10))
		h.send(ctx, h.reporter.report(time.Now(), status, h.meter.take()))
		select {
		case <-ctx.Done():
			return
		case <-next:
		}
	}
}

// ask gives nil if no status comes, as when the file system of the state folder hangs.
func (h *Heartbeats) ask(ctx context.Context) *input.Status {
	if h.answer == nil {
		answer := make(chan input.Status, 1)
		h.answer = answer
		go func() {
			status := h.inputs.Brief(heartbeat.MaxFiles)
			status.Unmatched = h.inputs.Files.Unmatched()
			answer <- status
		}()
	}
	select {
	case status := <-h.answer:
		h.answer = nil
		return &status
	case <-time.After(heartbeatTimeout):
	case <-ctx.Done():
	}
	return nil
}

// send tries once. The next heartbeat is the retry. Nil has the host forgotten.
func (h *Heartbeats) send(ctx context.Context, beat *fleetpb.Heartbeat) {
	for _, t := range h.topics {
		subject := "The heartbeat topic " + t.Name
		err := h.produce(ctx, t, beat)
		if _, refused := errors.AsType[*kerr.Error](err); refused {
			h.refusals.Fail(subject, fmt.Errorf("%w; shipping goes on, but the fleet view lacks this host until the agent may write to that topic", err))
		} else if err == nil {
			h.refusals.Clear(subject)
		}
	}
}

func (h *Heartbeats) produce(ctx context.Context, t *topic, beat *fleetpb.Heartbeat) error {
	ctx, cancel := context.WithTimeout(ctx, heartbeatTimeout)
	defer cancel()
	if !t.exists {
		h.client.PurgeTopicsFromClient(t.Name) // the client would refuse a recreated topic
		if err := t.Await(ctx, h.client, h.refusals); err != nil {
			return err
		}
	}
	_ = t.clock.Sync(ctx) // a heartbeat matters most while the topic of chunks takes none
	var value []byte
	if beat != nil {
		h.noteSkew(t.clock, beat)
		value, _ = beat.MarshalVT() // its fields cannot fail to encode
	}
	// The client would outwait ctx for a request that is on its way, and fail the last heartbeat along with a cancelled one.
	record := t.clock.Stamp(&kgo.Record{Topic: t.Name, Key: h.key, Value: value})
	result := make(chan error, 1)
	h.client.Produce(context.WithoutCancel(ctx), record, func(_ *kgo.Record, err error) { result <- err })
	select {
	case err := <-result:
		t.exists = err == nil
		t.clock.Failed(err)
		return err
	case <-ctx.Done():
		t.exists = errors.Is(ctx.Err(), context.Canceled)
		return ctx.Err()
	}
}

// noteSkew puts the host's skew in a heartbeat, and in the log when it begins.
func (h *Heartbeats) noteSkew(clock *kafkaclient.Clock, beat *fleetpb.Heartbeat) {
	skew, known := clock.Skew()
	if !known {
		return
	}
	beat.ClockSkew = int64(skew.Round(time.Second).Seconds())
	skewed := skew.Abs() >= kafkaclient.NotableSkew
	if skewed && !h.skewed {
		h.refusals.Warn("chunks are dated by Kafka's clock, since this host's is wrong: " + kafkaclient.DescribeSkew(skew))
	}
	h.skewed = skewed
}
