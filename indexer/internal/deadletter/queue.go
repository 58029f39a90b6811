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
	q := &Queue{
		browser: kafka.Browser{Connection: connection, Outages: outages, From: from, Ends: ends, MaxBatch: MaxBytes},
		choice:  choice, settled: map[Place]bool{}, latest: map[documentID]uint64{},
	}
	named := map[string]Place{}
	err = q.read(ctx, func(l *Letter) error {
		if d := l.document(); d != nil {
			id := documentID{chunk.StreamID(d.Stream), d.Span.GetOffset()}
			q.latest[id] = max(q.latest[id], d.Version)
		}
		if len(choice.IDs) > 0 && choice.takes(l) {
			named[l.Place.String()] = l.Place
		}
		return nil
	})
	for _, id := range choice.IDs {
		if place, found := named[id]; err == nil && (!found || q.settled[place]) {
			err = fmt.Errorf("no letter %q is waiting; 'dead-letters show' prints those that are", id)
		}
	}
	return q, err
}

// document gives nil for a letter that holds none.
func (l *Letter) document() *statepb.Document {
	if d := l.GetDocument(); len(d.GetStream()) == len(chunk.StreamID{}) {
		return d
	}
	return nil
}

// read visits every letter, and notes the receipts on its way.
func (q *Queue) read(ctx context.Context, visit func(*Letter) error) error {
	if len(q.browser.From) == 0 {
		return nil
	}
	var decoder Decoder
	return q.browser.Read(ctx, func(id source.Partition, record *kgo.Record) error {
		letter, settled, err := decoder.Decode(record.Key, record.Value)
		if err != nil {
			return fmt.Errorf("cannot read offset %d of %s: %w", record.Offset, id, err)
		}
		for _, place := range settled {
			q.settled[place] = true
		}
		if letter == nil {
			return nil
		}
		return visit(&Letter{letter, Place{Partition: id.Number, Offset: record.Offset}, record.Timestamp})
	})
}

// each visits the chosen letters that are not settled, oldest first.
func (q *Queue) each(ctx context.Context, visit func(*Letter) error) error {
	return q.read(ctx, func(l *Letter) error {
		if q.settled[l.Place] || !q.choice.takes(l) {
			return nil
		}
		return visit(l)
	})
}

// lettersPerReceipt keeps a receipt far below Kafka's usual size limit.
const lettersPerReceipt = 10_000

// Discard settles the chosen letters without indexing them, and counts them.
func (q *Queue) Discard(ctx context.Context, topic *Topic) (int, error) {
	var places []Place
	err := q.each(ctx, func(l *Letter) error {
		places = append(places, l.Place)
		return nil
	})
	if err != nil {
		return 0, err
	}
	for some := range slices.Chunk(places, lettersPerReceipt) {
		if err := topic.Settle(ctx, some); err != nil {
			return 0, err
		}
	}
	return len(places), nil
}
