package harness

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/tests/audit"
)

// Isolation is a consumer's isolation.level.
type Isolation string

// Java's consumers read uncommitted records by default, and librdkafka's do not.
const (
	ReadCommitted   Isolation = "read_committed"
	ReadUncommitted Isolation = "read_uncommitted"
)

// Forwarded visits what a consumer would read of a forward topic now. A tombstone has no Source. A missing topic is empty.
// It follows the transactions itself, since a client that drops aborted records cannot tell when it has reached the end.
func (r *Rig) Forwarded(topic string, isolation Isolation, visit func(audit.Document)) {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), r.Patience)
	defer cancel()
	consumer := r.kafkaClient([]kgo.Opt{kgo.ConsumeTopics(topic), kgo.KeepControlRecords(), kgo.FetchMaxWait(100 * time.Millisecond)})
	defer consumer.Close()
	listed, _ := kadm.NewClient(consumer).ListEndOffsets(ctx, topic)
	ends := listed[topic]
	maps.DeleteFunc(ends, func(_ int32, end kadm.ListedOffset) bool { return end.Offset <= 0 })
	type transaction struct {
		partition int32
		producer  int64
	}
	open := map[transaction][]audit.Document{}
	for len(ends) > 0 {
		fetches := consumer.PollFetches(ctx)
		r.Must(fetches.Err())
		for record := range fetches.RecordsAll() {
			if record.Offset+1 >= ends[record.Partition].Offset {
				delete(ends, record.Partition)
			}
			switch id := (transaction{record.Partition, record.ProducerID}); {
			case record.Attrs.IsControl():
				if committed := record.Key[3] == 1; committed {
					for _, d := range open[id] {
						visit(d)
					}
				}
				delete(open, id)
			case isolation == ReadCommitted:
				open[id] = append(open[id], forwardedDocument(record))
			default:
				visit(forwardedDocument(record))
			}
		}
	}
}

func forwardedDocument(record *kgo.Record) audit.Document {
	d := audit.Document{ID: string(record.Key), Source: record.Value}
	for _, header := range record.Headers {
		switch header.Key {
		case "version":
			d.Version, _ = strconv.ParseUint(string(header.Value), 10, 64) // A wrong one differs from the index's.
		case "index":
			d.Index = string(header.Value)
		}
	}
	return d
}

// CompareForwarded fails unless the last record of each key is just what the indices hold. If wanted is set, only the documents that it takes count.
func (r *Rig) CompareForwarded(topic string, isolation Isolation, wanted func(audit.Document) bool) (documents int, err error) {
	r.T.Helper()
	seed := maphash.MakeSeed()
	digest := func(d audit.Document) uint64 {
		return maphash.String(seed, d.Index+" "+strconv.FormatUint(d.Version, 10)) ^ maphash.Bytes(seed, d.Source)
	}
	compacted := map[string]uint64{}
	r.Forwarded(topic, isolation, func(d audit.Document) {
		compacted[d.ID] = digest(d)
		if d.Source == nil {
			delete(compacted, d.ID)
		}
	})
	missing, different, example := 0, 0, ""
	for d := range r.Scan() {
		if wanted != nil && !wanted(d) {
			continue
		}
		documents++
		forwarded, found := compacted[d.ID]
		delete(compacted, d.ID)
		switch {
		case !found:
			missing++
		case forwarded != digest(d):
			different++
		default:
			continue
		}
		example = fmt.Sprintf("%s in %s at version %d: %.500s", d.ID, d.Index, d.Version, d.Source)
	}
	for id := range compacted {
		example = id + ", which is extra"
		break
	}
	if example != "" {
		err = fmt.Errorf("of %d documents the compacted topic lacks %d and has %d in another form, and it has %d extra; one is %s", documents, missing, different, len(compacted), example)
	}
	return documents, err
}

// WaitForForwarded returns once CompareForwarded passes, for consumers of either isolation level.
func (r *Rig) WaitForForwarded(topic string, wanted func(audit.Document) bool) {
	r.T.Helper()
	for _, isolation := range []Isolation{ReadCommitted, ReadUncommitted} {
		var err error
		if !r.poll(func() bool {
			_, err = r.CompareForwarded(topic, isolation, wanted)
			return err == nil
		}) {
			r.T.Fatalf("after %v: %v", r.Patience, err)
		}
	}
}
