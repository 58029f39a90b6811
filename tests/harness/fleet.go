package harness

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
	"github.com/tailrace-logs/tailrace/internal/outage"
	"github.com/tailrace-logs/tailrace/proto/fleetpb"
)

// Heartbeat makes that of a simulated agent, which stays healthy for an hour unless the caller changes it.
func (r *Rig) Heartbeat(host string, files ...*fleetpb.File) *fleetpb.Heartbeat {
	details, err := (&fleetpb.Details{StateDir: "/var/lib/tailrace", Started: time.Now().Unix(), Files: files}).MarshalVT()
	r.Must(err)
	return &fleetpb.Heartbeat{
		Version: heartbeat.Version, Host: host, Release: "1.0.0", Config: "5e1f07a2", Interval: 1200, Files: uint32(len(files)), Details: details,
	}
}

// Beat sends heartbeats as agents would, each in a batch of its own.
func (r *Rig) Beat(beats ...*fleetpb.Heartbeat) {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), r.Patience)
	defer cancel()
	client := r.kafkaClient([]kgo.Opt{kgo.ProducerLinger(0), kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite()})
	defer client.Close()
	topic := heartbeat.Topic(r.Topic)
	_, err := topic.Ensure(ctx, client, outage.NewTracker(zap.NewNop()))
	r.Must(err)
	for _, beat := range beats {
		value, err := beat.MarshalVT()
		r.Must(err)
		r.Must(client.ProduceSync(ctx, &kgo.Record{Topic: topic.Name, Key: []byte(beat.Host), Value: value}).FirstErr())
	}
}

// FleetView is a part of what `indexer fleet --json` prints, and the page is drawn from.
type FleetView struct {
	Notices []string
	Matches int
	Totals  struct{ Hosts map[string]int }
	Hosts   []struct {
		ID, Host, State, Version, Config, Labels, Problem string
		Files                                             int
		BehindBytes                                       int64 `json:"behind_bytes"`
	}
	Partitions []struct {
		Owner   string
		Hot     bool
		Rate    int64  `json:"bytes_per_second"`
		Waiting int64  `json:"waiting_chunks"`
		Busiest string `json:"busiest_host"`
	}
}

// Fleet asks a running indexer what its page asks.
func (p *Program) Fleet(query string) (view FleetView) {
	p.rig.T.Helper()
	status, body := p.Get("/api/fleet?" + query)
	if status != http.StatusOK {
		p.rig.T.Fatalf("the fleet view answers %d: %s", status, body)
	}
	p.rig.Must(json.Unmarshal([]byte(body), &view))
	return view
}

// WaitForHosts returns once a running indexer shows so many hosts in a state.
func (p *Program) WaitForHosts(count int, state string) {
	p.rig.T.Helper()
	var view FleetView
	if !p.rig.poll(func() bool { view = p.Fleet(""); return view.Totals.Hosts[state] == count }) {
		p.rig.T.Fatalf("waited %v for %d hosts to be %s, and the view is %+v", p.rig.Patience, count, state, view)
	}
}
