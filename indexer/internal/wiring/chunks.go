package wiring

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// Chunks is where a command reads from, with no consumer group: the config's topics, or their archive.
type Chunks struct {
	source.Reader
	source.BackReader
	// Archive is nil if the chunks come from Kafka.
	Archive *archive.Reader

	servers *Servers
	// gaps has the texts of the archive's gaps that reading has passed.
	gaps []string
}

// Chunks opens Kafka or the archive, and does not connect yet.
func (s *Servers) Chunks(fromArchive bool) (*Chunks, error) {
	if !fromArchive {
		reader := s.KafkaReader()
		return &Chunks{Reader: reader, BackReader: reader, servers: s}, nil
	}
	if s.Archive == nil {
		return nil, errors.New("--archive needs a config that names the archive, as in archive: {url: 's3://bucket/logs'}; give it with -c FILE")
	}
	if err := s.Archive.Validate(); err != nil { // Loading only the rules does not check it.
		return nil, fmt.Errorf("archive: %w", err)
	}
	opened, err := archive.Open(*s.Archive, s.Kafka.Topics)
	if err != nil {
		return nil, err
	}
	reader := opened.NewReader()
	c := &Chunks{Reader: reader, BackReader: reader, Archive: reader, servers: s}
	// A replay stops at an object that can be restored, since it could not go back for it later.
	reader.OnGap = func(gap *archive.Gap) error {
		if !gap.Lost && !gap.Earlier {
			return gap
		}
		return c.NoteGap(gap)
	}
	return c, nil
}

// KafkaReader reads the config's topics.
func (s *Servers) KafkaReader() kafka.Reader {
	return kafka.Reader{Cluster: s.Cluster, Connection: &s.Kafka.Connection, Outages: s.Outages}
}

// Find is Locate for a range that the user has asked for. If it is not held, the error says where else it may be.
func (c *Chunks) Find(ctx context.Context, chosen *source.Selection) (source.Range, error) {
	const elsewhere = "To read the archive, add --archive."
	records, err := c.Locate(ctx, chosen)
	switch {
	case c.Archive != nil && err == nil:
		return c.describeArchived(chosen, records)
	case c.Archive != nil || c.servers.Archive == nil:
	case err != nil:
		return records, fmt.Errorf("%w. %s", err, elsewhere)
	case !records.Whole.IsZero():
		records.Advice = elsewhere
	case records.Count() == 0 && !chosen.EndsOnly:
		records.Advice = "Kafka holds nothing of that range. " + elsewhere
	}
	return records, err
}

func (c *Chunks) describeArchived(chosen *source.Selection, records source.Range) (source.Range, error) {
	latest := c.Archive.Latest()
	if latest.IsZero() {
		return records, fmt.Errorf("the archive %s holds nothing of %s; check archive.url and kafka.topics, or leave out --archive to read Kafka",
			c.servers.Archive, strings.Join(c.servers.Kafka.Topics, ", "))
	}
	records.Archive = &source.Holdings{Since: records.Whole, Count: c.Archive.Count, HasGap: c.HasGap}
	mayBeExcluded := func(name string) bool { return strings.ContainsAny(name, "*?[") || c.servers.Archive.Excludes(name) }
	if sources := chosen.Flags.Source; len(sources) == 0 || slices.ContainsFunc(sources, mayBeExcluded) {
		records.Archive.Excluded = c.servers.Archive.Exclude
	}
	if chosen.To.IsZero() || chosen.To.After(latest) {
		records.Archive.Until = latest
	}
	switch earliest := c.Archive.Earliest(); {
	case c.Archive.Count(records) == 0 && len(records.Ends) > 0: // The range has only a gap, which reading names.
	case !chosen.To.IsZero() && !chosen.To.After(earliest):
		return records, errors.New("the archive no longer holds that range, or never did: its earliest record is from " + source.FormatTime(earliest))
	case len(records.Ends) == 0 && chosen.From.After(latest):
		return records, errors.New("the archive does not hold that range yet: its latest record is from " + source.FormatTime(latest) + ". Leave out --archive to read Kafka")
	}
	return records, nil
}

// Inspect reads a selection under the config's rules, which from here on store nothing.
// It goes on past every gap in the archive, so Gaps must follow.
func (c *Chunks) Inspect(chosen *source.Selection, records source.Range) *inspect.Reader {
	s := c.servers
	s.makeRulesReadOnly()
	s.Revisit()
	if c.Archive != nil {
		c.Archive.OnGap = c.NoteGap
	}
	return &inspect.Reader{Chunks: c.Reader, Log: s.Log, Rules: s.Rules, Selection: chosen, Range: records}
}

// NoteGap keeps a gap for Gaps. It never fails, so that reading goes on.
func (c *Chunks) NoteGap(gap *archive.Gap) error {
	if !slices.Contains(c.gaps, gap.Error()) {
		c.gaps = append(c.gaps, gap.Error())
	}
	return nil
}

// HasGap says whether NoteGap has been called.
func (c *Chunks) HasGap() bool { return c.gaps != nil }

// Gaps names what the archive could not give of all that has been read. It gives nil if there is nothing.
func (c *Chunks) Gaps() error {
	if !c.HasGap() {
		return nil
	}
	return errors.New("the archive is not whole, and only the rest of the range was read:\n  " + strings.Join(c.gaps, "\n  "))
}

// InArchive gives a group with its commits as the archive's reader counts offsets. It leaves out each
// partition whose range is empty, or ends in a topic that has been deleted since.
func (c *Chunks) InArchive(group kafka.Group, records source.Range) kafka.Group {
	commits := map[source.Partition]source.Commit{}
	for id, end := range records.Ends {
		if commit, known := group.Commits[id]; known && source.SameTopic(commit.Topic, c.Archive.TopicID(id, end)) {
			shift := end - archive.KafkaOffset(end)
			commit.Offset, commit.Since, commit.Until = commit.Offset+shift, commit.Since+shift, commit.Until+shift
			commits[id] = commit
		}
	}
	return kafka.Group{Commits: commits, Active: group.Active}
}

// kafkaPatience is how long a command that can do without Kafka waits for it.
const kafkaPatience = 3 * time.Second

// LiveGroupIfUp gives where the config's group stands, or false if no broker answers or a topic is gone.
// That counts as no outage, so it does not time the command out.
func (s *Servers) LiveGroupIfUp(ctx context.Context) (kafka.Group, bool) {
	if len(s.Kafka.Brokers) == 0 {
		return kafka.Group{}, false
	}
	client, err := s.Kafka.NewClient(kafka.ClientName, outage.NewTracker(zap.NewNop()))
	if err != nil {
		return kafka.Group{}, false
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, kafkaPatience)
	defer cancel()
	if client.Ping(ctx) != nil {
		return kafka.Group{}, false
	}
	group, err := kafka.Cluster{Admin: kadm.NewClient(client), Topics: s.Kafka.Topics}.Group(ctx, s.Kafka.Group)
	return group, err == nil
}

// ReplaysFor is Replays for a command on the replay with a prefix. It needs no Kafka if that reads the archive, or is about to.
func (s *Servers) ReplaysFor(ctx context.Context, prefix string, fromArchive bool) (replay.Catalog, error) {
	catalog := s.catalog()
	if !fromArchive && prefix != "" && s.Archive != nil {
		begun, err := catalog.Find(ctx, prefix, nil)
		if err != nil {
			return catalog, err
		}
		fromArchive = begun != nil && begun.Selection.Flags.Archive
	}
	if fromArchive {
		return catalog, nil
	}
	return s.Replays(ctx)
}

// UseRulesOfReplay compiles the rules again for a replay with a prefix, which ignores retention, and may keep all. Their hash stays the same.
func (s *Servers) UseRulesOfReplay(keepAll bool) (err error) {
	s.Options.IgnoreRetention = true
	if keepAll {
		s.Rules, err = s.Rules.KeepingAll(s.Options)
	} else {
		s.Rules, err = pipeline.Restore(s.Rules.Text(), s.Options)
	}
	return err
}
