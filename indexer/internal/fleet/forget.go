package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
)

// Named gives the agents of the hosts with these whole names, in any letter case. Each name must be known.
func (f *Fleet) Named(names ...string) (hosts []Host, err error) {
	byName := map[string][]Host{}
	for _, h := range f.Report(Query{}).Hosts {
		byName[strings.ToLower(h.Name)] = append(byName[strings.ToLower(h.Name)], h)
	}
	for _, name := range names {
		found := byName[strings.ToLower(name)]
		if found == nil {
			return nil, fmt.Errorf("no host is named %q; 'indexer fleet' lists those that are known", name)
		}
		hosts = append(hosts, found...)
	}
	return hosts, nil
}

// Forget removes hosts from every indexer's view, until they send another heartbeat.
func (f *Fleet) Forget(ctx context.Context, hosts []Host) error {
	client, err := f.Connection.NewClient(kafka.ClientName, f.Outages, kgo.DisableIdempotentWrite(), kgo.RecordRetries(5))
	if err != nil {
		return err
	}
	defer client.Close()
	var topics []string
	var tombstones []*kgo.Record
	for id := range f.next {
		if slices.Contains(topics, id.Topic) {
			continue
		}
		topics = append(topics, id.Topic)
		for _, h := range hosts {
			tombstones = append(tombstones, &kgo.Record{Topic: id.Topic, Key: []byte(h.ID)})
		}
	}
	if err := client.ProduceSync(ctx, tombstones...).FirstErr(); err != nil {
		return fmt.Errorf("cannot write to %s: %w", strings.Join(topics, ", "), err)
	}
	return nil
}
