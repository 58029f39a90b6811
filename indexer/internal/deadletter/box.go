// Package letters lists, shows and retries dead letters.
package deadletter

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// Letter is a dead letter with its place and the time at which it was set aside.
type Letter struct {
	*statepb.DeadLetter
	Place Place
	Time  time.Time
}

// Choice is the letters that a command works on. Its zero value is all.
type Choice struct {
	IDs    []string `arg:"" optional:"" name:"id" help:"Only these letters."`
	Reason string   `placeholder:"TEXT" help:"Only the letters whose reason holds this text."`
}

func (c Choice) takes(l *Letter) bool {
	return (len(c.IDs) == 0 || slices.Contains(c.IDs, l.Place.String())) &&
		(strings.Contains(l.Reason, c.Reason) || strings.Contains(kindOf(l.Reason), c.Reason))
}

// Queue is the chosen letters of the topic as it stood when it was opened.
type Queue struct {
	browser kafka.Browser
	choice  Choice
	settled map[Place]bool
	// latest is the highest version of each document in any letter, settled or not.
	latest map[documentID]uint64
}

type documentID struct {
	stream chunk.StreamID
	offset uint64
}

// OpenQueue reads the topic once, for its receipts. It fails if the choice names a letter that is not waiting.
func OpenQueue(ctx context.Context, connection *kafkaclient.Connection, outages *outage.Tracker, admin *kadm.Client, topic string, choice Choice) (*Queue, error) {
	from, ends, err := kafka.Extent(ctx, admin, topic)
	if err != nil {
		return nil, err
	}
	b := &Queue{
		browser: kafka.Browser{Connection: connection, Outages: outages, From: from, Ends: ends, MaxBatch: MaxBytes},
		choice:  choice, settled: map[Place]bool{}, latest: map[documentID]uint64{},
	}
	named := map[string]Place{}
	err = b.read(ctx, func(l *Letter) error {
		if d := l.document(); d != nil {
			id := documentID{chunk.StreamID(d.Stream), d.Span.GetOffset()}
			b.latest[id] = max(b.latest[id], d.Version)
		}
		if len(choice.IDs) > 0 && choice.takes(l) {
			named[l.Place.String()] = l.Place
		}
		return nil
	})
	for _, id := range choice.IDs {
		if place, found := named[id]; err == nil && (!found || b.settled[place]) {
			err = fmt.Errorf("no letter %q is waiting; 'dead-letters show' prints those that are", id)
		}
	}
	return b, err
}

// document gives nil for a letter that holds none.
func (l *Letter) document() *statepb.Document {
	if d := l.GetDocument(); len(d.GetStream()) == len(chunk.StreamID{}) {
		return d
	}
	return nil
}

func (b *Queue) read(ctx context.Context, visit func(*Letter) error) error {
	if len(b.browser.From) == 0 {
		return nil
	}
	var decoder Decoder
	return b.browser.Read(ctx, func(id source.Partition, record *kgo.Record) error {
		letter, settled, err := decoder.Decode(record.Key, record.Value)
		if err != nil {
			return fmt.Errorf("cannot read offset %d of %s: %w", record.Offset, id, err)
		}
		for _, place := range settled {
			b.settled[place] = true
		}
		if letter == nil {
			return nil
		}
		return visit(&Letter{letter, Place{Partition: id.Number, Offset: record.Offset}, record.Timestamp})
	})
}

// each visits the chosen letters that are not settled, oldest first.
func (b *Queue) each(ctx context.Context, visit func(*Letter) error) error {
	return b.read(ctx, func(l *Letter) error {
		if b.settled[l.Place] || !b.choice.takes(l) {
			return nil
		}
		return visit(l)
	})
}

// lettersPerReceipt keeps a receipt far below Kafka's usual size limit.
const lettersPerReceipt = 10_000

// Discard settles the chosen letters without indexing them, and counts them.
func (b *Queue) Discard(ctx context.Context, topic *Topic) (int, error) {
	var places []Place
	if err := b.each(ctx, func(l *Letter) error { places = append(places, l.Place); return nil }); err != nil {
		return 0, err
	}
	for some := range slices.Chunk(places, lettersPerReceipt) {
		if err := topic.Settle(ctx, some); err != nil {
			return 0, err
		}
	}
	return len(places), nil
}
