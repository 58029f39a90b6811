package wiring

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/fleet"
	"github.com/tailrace-logs/tailrace/indexer/internal/health"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
)

func newFleet(s *settings.Settings, indexers fleet.Indexers) (*fleet.Fleet, error) {
	return fleet.New(fleet.Options{
		Connection: &s.Kafka.Connection, Topics: s.Kafka.Topics, Group: s.Kafka.Group, Checkpoint: s.Checkpoint, Memory: int64(s.Limits.Memory),
		LogText: s.PageLogText, Indexers: indexers,
	})
}

// WithFleet reads the heartbeats of the config's hosts for one job, and fails after the timeout without progress.
// It leaves a file output closed, since a running indexer may have locked it.
func WithFleet(signalled context.Context, log *zap.Logger, config string, timeout time.Duration, job func(context.Context, *fleet.Fleet) error) error {
	s, err := settings.Load(config, settings.ToRun, pipeline.Options{Log: log})
	if err != nil {
		return err
	}
	var indexers fleet.Indexers
	// Only reports that Kafka has refused are in the engine, so the command also serves someone who cannot read its secrets.
	if engine, _ := openQuietEngine(s); engine != nil {
		defer engine.Close()
		indexers.Store = engine.Store
		indexers.Engine = func(ctx context.Context) health.Engine { return engine.Condition(ctx, s.Rules.Schema()) }
	}
	hosts, err := newFleet(s, indexers)
	if err != nil {
		return err
	}
	defer hosts.Close()
	ctx, end := hosts.Outages.UntilStuck(signalled, timeout, hosts.Progress)
	defer end()
	if err = hosts.Refresh(ctx); err == nil {
		err = job(ctx, hosts)
	}
	return blameContext(ctx, err)
}
