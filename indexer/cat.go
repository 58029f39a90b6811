package main

import (
	"context"
	"errors"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

type catCommand struct {
	Config  string   `short:"c" placeholder:"FILE" help:"The config file. Without one, each line is an event and nothing is redacted."`
	Brokers []string `placeholder:"HOST:PORT" help:"The brokers, in place of the config's."`
	Topic   []string `placeholder:"NAME" help:"The topics, in place of the config's. Default: tailrace."`
	source.SelectionFlags
	Format  inspect.Format `default:"text" enum:"text,raw,json" help:"text has the host and path before each line, raw has not, and json is one document a line."`
	Follow  bool           `short:"f" help:"Go on printing what arrives. Without --from, begin now."`
	Timeout time.Duration  `default:"30s" help:"Fail when Kafka has been away for this long. With --follow, only at the start."`
}

func (c *catCommand) Run(signalled context.Context, log *zap.Logger) error {
	chosen, err := c.Resolve(time.Now())
	if err != nil {
		return err
	}
	s, err := c.open(log)
	if err != nil {
		return err
	}
	defer s.kafka.Admin.Close()
	ctx, end := s.unlessAway(signalled, c.Timeout)
	defer end()
	records, err := c.records(ctx, &chosen, s)
	if err != nil {
		return rootCause(ctx, err)
	}
	if shortfall := records.Shortfall(); shortfall != "" {
		log.Warn(shortfall)
	}
	if c.Follow {
		ctx, records.Ends = signalled, nil
	}
	if err = inspect.Cat(ctx, os.Stdout, s.reader(&chosen, records), c.Format); c.Follow && signalled.Err() != nil {
		return nil
	}
	return err
}

// open gives servers with no output, so that a program that reads the topic needs none in its config.
func (c *catCommand) open(log *zap.Logger) (*servers, error) {
	if c.Follow && c.To != "" {
		return nil, errors.New("--follow has no end; leave out either it or --to")
	}
	loaded, err := settings.Load(c.Config, settings.ForRules, pipeline.Options{Log: log})
	if err != nil {
		return nil, err
	}
	if len(c.Brokers) > 0 {
		loaded.Kafka.Brokers = c.Brokers
	}
	if len(c.Topic) > 0 {
		loaded.Kafka.Topics = c.Topic
	}
	if len(loaded.Kafka.Brokers) == 0 || len(loaded.Kafka.Topics) == 0 {
		return nil, errors.New("name the brokers and topics, with -c FILE or with --brokers HOST:PORT and --topic NAME")
	}
	if err := loaded.Kafka.Validate(); err != nil {
		return nil, err
	}
	return withKafka(loaded, log)
}

func (c *catCommand) records(ctx context.Context, chosen *source.Selection, s *servers) (source.Range, error) {
	records, err := s.locate(ctx, chosen)
	if c.Follow && c.From == "" {
		records = source.Range{From: records.Ends}
	}
	return records, err
}
