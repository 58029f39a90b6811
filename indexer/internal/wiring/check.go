package wiring

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deadletter"
	"github.com/tailrace-logs/tailrace/indexer/internal/fleet"
	"github.com/tailrace-logs/tailrace/indexer/internal/health"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/internal/checkup"
	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
)

// Check validates a config file. With connect it also tries all that Run needs of the servers, and changes nothing.
func Check(ctx context.Context, log *zap.Logger, out io.Writer, config string, connect bool) error {
	s, err := loadOffline(config, settings.ToRun, log)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s is valid; its rules are %s\n", config, s.Rules.Schema().Rules)
	if !connect {
		return nil
	}
	report := &checkup.Report{Out: out}
	needs := kafkaNeeds(&s.Kafka)
	s.Forwarding.AddNeeds(&needs, s.Kafka.Group)
	if s.Archive != nil {
		needs.MoreGroups = append(needs.MoreGroups, archive.Group(s.Kafka.Group))
	}
	s.Kafka.Probe(ctx, report, needs)
	if s.Archive != nil {
		a, err := archive.Open(*s.Archive, s.Kafka.Topics)
		if err != nil {
			return err
		}
		a.Probe(ctx, report)
	}
	if s.File != nil {
		report.Folder("file.dir", s.File.Dir)
		return report.Err()
	}
	engine, err := openQuietEngine(s)
	if err != nil {
		return err
	}
	defer engine.Close()
	engine.Probe(ctx, report, s.Rules.Schema())
	return report.Err()
}

func kafkaNeeds(k *settings.Kafka) kafkaclient.Needs {
	deadLetters := deadletter.Layout(k.DeadLetterTopic)
	reports := health.Topic(k.Group)
	needs := kafkaclient.Needs{
		Group: k.Group, Write: []kafkaclient.Topic{deadLetters},
		Fleet: &kafkaclient.Needs{Read: []kafkaclient.Topic{deadLetters, reports}, Write: []kafkaclient.Topic{reports}},
	}
	for _, name := range k.Topics {
		needs.Read = append(needs.Read, kafkaclient.ChunkTopic(name))
		needs.Fleet.Read = append(needs.Fleet.Read, heartbeat.Topic(name))
	}
	needs.Skew = func(ctx context.Context, client *kgo.Client) (time.Duration, error) {
		return fleet.OwnSkew(ctx, &k.Connection, kadm.NewClient(client), k.Topics[0])
	}
	return needs
}
