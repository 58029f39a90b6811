package wiring

import (
	"cmp"
	"context"
	"errors"
	"io"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/preview"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
)

// Preview prints the documents that a local file would become.
func Preview(ctx context.Context, log *zap.Logger, console preview.Console, o preview.Options) error {
	s, err := loadOffline(o.Config, settings.ForRules, log)
	if err = errors.Join(err, o.CompleteOrigin()); err != nil {
		return err
	}
	o.Topic = cmp.Or(o.Topic, cmp.Or(s.Kafka.Topics...))
	return preview.Run(ctx, console, s.Rules, o)
}

// CheckCases compares what each log file in dir becomes with its expected documents, or with update writes those.
func CheckCases(ctx context.Context, log *zap.Logger, out io.Writer, config, dir string, update bool) error {
	s, err := loadOffline(config, settings.ForRules, log)
	if err != nil {
		return err
	}
	return preview.Suite{Dir: dir, Rules: s.Rules, Topic: cmp.Or(s.Kafka.Topics...), Update: update}.Run(ctx, out)
}

// loadOffline gives rules that need no state store: what they admit into index names is remembered in memory.
func loadOffline(config string, purpose settings.Purpose, log *zap.Logger) (*settings.Settings, error) {
	return settings.Load(config, purpose, pipeline.Options{Log: log, Admission: state.NewDryRunAdmission()})
}
