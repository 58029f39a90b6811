package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deadletter"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/fleet"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/preview"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/checkup"
	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

type checkCommand struct {
	Config  string `short:"c" required:"" placeholder:"FILE" help:"The config file."`
	Connect bool   `xor:"mode" help:"Also try every broker, the output and every permission. It changes nothing."`
	Cases   string `xor:"mode" placeholder:"DIR" help:"Check only the rules, by comparing what each NAME.log here becomes with NAME.expected.json."`
	Update  bool   `help:"With --cases, write the expected files."`
}

func (c *checkCommand) Run(ctx context.Context, log *zap.Logger) error {
	purpose := settings.ToRun
	if c.Cases != "" {
		purpose = settings.ForRules
	} else if c.Update {
		return errors.New("--update needs --cases")
	}
	s, err := settings.Load(c.Config, purpose, pipeline.Options{Log: log, Admission: state.NewRehearsal()})
	if err != nil {
		return err
	}
	if c.Cases != "" {
		return preview.Suite{Dir: c.Cases, Rules: s.Rules, Update: c.Update}.Run(ctx, os.Stdout)
	}
	fmt.Printf("%s is valid; its rules are %s\n", c.Config, s.Rules.Schema().Rules)
	if c.Connect {
		return probe(ctx, s)
	}
	return nil
}

// probe tries what run needs.
func probe(ctx context.Context, s *settings.Settings) error {
	report := &checkup.Report{Out: os.Stdout}
	letters := deadletter.Layout(s.Kafka.DeadLetterTopic)
	needs := kafkaclient.Needs{Group: s.Kafka.Group, Write: []kafkaclient.Topic{letters}, Fleet: &kafkaclient.Needs{Read: []kafkaclient.Topic{letters}}}
	for _, name := range s.Kafka.Topics {
		needs.Read = append(needs.Read, kafkaclient.ChunkTopic(name))
		needs.Fleet.Read = append(needs.Fleet.Read, heartbeat.Topic(name))
	}
	needs.Skew = func(ctx context.Context, client *kgo.Client) (time.Duration, error) {
		return fleet.OwnSkew(ctx, &s.Kafka.Connection, kadm.NewClient(client), s.Kafka.Topics[0])
	}
	s.Kafka.Probe(ctx, report, needs)
	if s.File != nil {
		report.Folder("file.dir", s.File.Dir)
		return report.Err()
	}
	engine, err := elastic.New(s.Elasticsearch, zap.NewNop(), outage.NewTracker(zap.NewNop()), nil)
	if err != nil {
		return err
	}
	defer engine.Close()
	engine.Probe(ctx, report, s.Rules.Schema())
	return report.Err()
}
