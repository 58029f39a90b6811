package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/indexer/internal/wiring"
)

// archived stands in for Kafka where a Check reads the archive. It still asks Kafka, if that is up, about what the archive cannot know.
type archived struct {
	*wiring.Servers
	chunks *wiring.Chunks
	reader *inspect.Reader
	// kafkaIsUp says that a broker answers, and has the topics.
	kafkaIsUp bool
	// ofReplay says that the indices are a replay's, and so have nothing that only Kafka holds.
	ofReplay bool
}

// useArchive adapts a check whose reader reads the archive, and notes the gaps at that archive's end.
func (c *Check) useArchive(ctx context.Context, s *wiring.Servers, chunks *wiring.Chunks, out io.Writer) error {
	a := &archived{Servers: s, chunks: chunks, reader: c.Reader, ofReplay: c.Prefix != ""}
	c.Kafka, c.ReadLater = a, a.readLater
	if _, a.kafkaIsUp = s.LiveGroupIfUp(ctx); !a.kafkaIsUp {
		_, err := fmt.Fprintln(out, "Kafka is away or lacks the topic, so nothing would show that a partition's newest object is missing.")
		return err
	}
	gaps, err := chunks.Archive.Uncommitted(ctx, s.Cluster.Admin, c.Group)
	if errors.Is(err, archive.ErrNoCommits) {
		_, err = fmt.Fprintf(out, "The group %s has no offsets for an archive with this url and endpoint, so nothing would show that a partition's newest object is missing.\n", archive.Group(c.Group))
	}
	for _, gap := range gaps {
		err = cmp.Or(err, chunks.NoteGap(gap))
	}
	return err
}

// live gives the live group in the partitions that Kafka still has.
func (a *archived) live(ctx context.Context) (group kafka.Group, err error) {
	if a.kafkaIsUp {
		group, err = a.Cluster.Group(ctx, a.Kafka.Group)
	}
	return a.chunks.InArchive(group, a.reader.Range), err
}

// Group implements Groups. There is nothing to wait for in a partition that Kafka no longer has.
func (a *archived) Group(ctx context.Context, _ string) (kafka.Group, error) {
	group, err := a.live(ctx)
	for id, end := range a.reader.Range.Ends {
		if _, known := group.Commits[id]; !known {
			group.Commits[id] = source.Commit{Offset: end}
		}
	}
	return group, err
}

// readLater reads the records after the range: first in the archive, and then those that only Kafka has yet.
func (a *archived) readLater(ctx context.Context, v source.Visitor) error {
	err := a.readLaterInArchive(ctx, v)
	if err == nil && a.kafkaIsUp {
		err = a.readLaterInKafka(ctx, v)
	}
	if err == nil && (a.chunks.HasGap() || !a.kafkaIsUp && !a.ofReplay) {
		return errLaterUnknown
	}
	return err
}

func (a *archived) readLaterInKafka(ctx context.Context, v source.Visitor) error {
	group, err := a.live(ctx)
	if err != nil {
		return err
	}
	all, err := a.KafkaReader().Locate(ctx, new(source.Selection))
	if err != nil {
		return err
	}
	read := source.Offsets{}
	for id := range group.Commits {
		read[id] = archive.KafkaOffset(a.reader.Range.Ends[id])
	}
	return a.KafkaReader().Read(ctx, all.After(read), v)
}

// readLaterInArchive goes on past To for as long as an indexer remembers a silent stream.
func (a *archived) readLaterInArchive(ctx context.Context, v source.Visitor) error {
	chosen := *a.reader.Selection.Resumed()
	if !chosen.To.IsZero() {
		chosen.To = chosen.To.Add(state.Expiry)
	}
	chunks, err := a.Chunks(true)
	if err != nil {
		return err
	}
	chunks.Archive.OnGap = chunks.NoteGap // They are outside the range, and so no fault of it.
	later, err := chunks.Locate(ctx, &chosen)
	if err != nil {
		return err
	}
	return chunks.Read(ctx, later.After(a.reader.Range.Ends), v)
}
