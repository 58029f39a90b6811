package writer

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

const (
	// Unless the config says otherwise, records wait for usualWait, and for longer where
	// there are so many partitions that they would make more than objectsAnHour.
	usualWait     = 5 * time.Minute
	objectsAnHour = 200
	longestWait   = time.Hour
	// retentionShare is how many waits fit in a topic's retention, at least.
	retentionShare = 4
)

// patience says how long a topic's records may wait in Kafka.
type patience struct {
	wait time.Duration
	// bySize says that Kafka may delete records at any age, since it has a limit in bytes or does not tell its limits.
	bySize bool
}

// isOver says whether to archive the records that wait in a partition, of all that Kafka holds from its start.
func (p patience) isOver(waited time.Duration, waiting, start, held int64) bool {
	// What Kafka holds is the only measure of its limit. A new partition is given a moment, or its first records would each make an object.
	least := time.Second
	if start == 0 {
		least = 10 * time.Second
	}
	return waited >= p.wait || p.bySize && waited >= least && 2*waiting >= held
}

// patiences gives one for each topic. They are safe to use also with the error, which says that some retention is not known.
func patiences(ctx context.Context, admin *kadm.Client, topics kadm.TopicDetails, configured time.Duration) (map[string]patience, error) {
	partitions := 0
	for _, topic := range topics {
		partitions += len(topic.Partitions)
	}
	wait := cmp.Or(configured, min(max(usualWait, time.Duration(partitions)*time.Hour/objectsAnHour), longestWait))
	all := map[string]patience{}
	for name := range topics {
		all[name] = patience{wait: wait, bySize: true}
	}
	described, err := admin.DescribeTopicConfigs(ctx, topics.Names()...)
	for _, topic := range described {
		if topic.Err != nil {
			err = topic.Err
			continue
		}
		p := patience{wait: wait}
		for _, c := range topic.Configs {
			switch n, unreadable := strconv.ParseInt(c.MaybeValue(), 10, 64); {
			case unreadable != nil || n < 0:
			case c.Key == "retention.ms" && n/retentionShare < wait.Milliseconds():
				p.wait = time.Duration(n/retentionShare) * time.Millisecond
			case c.Key == "retention.bytes":
				p.bySize = true
			}
		}
		all[topic.Name] = p
	}
	return all, err
}
