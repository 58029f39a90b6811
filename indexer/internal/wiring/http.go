package wiring

import (
	"context"
	"net/http"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/fleet"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/endpoint"
)

// serveHTTP serves the metrics and the probes, and the fleet view beside them.
func (s *Servers) serveHTTP(withFleet bool, indexers fleet.Indexers) (stop func(), err error) {
	if !withFleet || s.HTTP == "" {
		stop, _, err = s.listen(nil)
		return stop, err
	}
	hosts, err := newFleet(s.Settings, indexers)
	if err != nil {
		return nil, err
	}
	storage := &fleet.Storage{DeadLetterTopic: s.Kafka.DeadLetterTopic}
	if s.Engine != nil {
		storage.Indices = func(ctx context.Context) ([]output.IndexSize, error) {
			return s.Engine.Sizes(ctx, s.replica.ledger.Rules().Schema().Prefixes)
		}
	}
	s.registry.MustRegister(hosts)
	stopServing, serving, err := s.listen(fleet.NewPage(hosts, storage))
	if !serving {
		hosts.Close()
		return stopServing, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	go hosts.Follow(ctx)
	return func() {
		stopServing()
		cancel()
		hosts.Close()
	}, nil
}

// listen only warns if the default address is taken, as it is for a second replica on one machine.
func (s *Servers) listen(pages http.Handler) (stop func(), serving bool, err error) {
	stop, err = endpoint.Serve(s.HTTP, s.registry, s.Outages.Err, pages)
	if err != nil && s.HTTP == settings.DefaultHTTP {
		s.Log.Warn(err.Error())
		return func() {}, false, nil
	}
	return stop, err == nil, err
}
