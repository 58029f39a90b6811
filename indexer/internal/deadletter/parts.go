package deadletter

import (
	"crypto/rand"
	"strings"

	"github.com/tailrace-logs/tailrace/proto/statepb"
)

const (
	// partVersion is above Version, so that a reader of whole letters knows to leave a part alone.
	partVersion = 2
	// partKey begins the Kafka key of a part. The rest names the record, and keeps its parts in one partition.
	partKey = "part-"
	// partOverhead is more than a part adds to its data.
	partOverhead = 96
)

// record is a letter or a receipt.
type record struct{ key, value []byte }

func (r record) size() int { return len(r.key) + len(r.value) }

// outgoing is a record on its way, in parts if the topic's size limit demands it.
type outgoing struct {
	record
	partKey []byte
	// sent is how much of the value the topic has, and offered where the piece last given by next ends.
	sent, offered int
	done          bool
}

// next gives the record, or its next part if it is over the limit.
func (o *outgoing) next(limit int) record {
	if o.sent == 0 && o.size() <= limit {
		o.offered = len(o.value)
		return o.record
	}
	if o.partKey == nil {
		o.partKey = []byte(partKey + rand.Text())
	}
	o.offered = min(len(o.value), o.sent+limit-partOverhead)
	part := statepb.LetterPart{Version: partVersion, Key: o.key, Size: uint64(len(o.value)), Offset: uint64(o.sent), Data: o.value[o.sent:o.offered]}
	value, _ := part.MarshalVT() // Its fields cannot fail to encode.
	return record{o.partKey, value}
}

// advance records that the topic has what next gave.
func (o *outgoing) advance() {
	o.sent = o.offered
	o.done = o.sent == len(o.value)
}

// Decoder reads the topic's records, each partition's in order. Its zero value is ready.
type Decoder struct {
	// begun holds the values whose last part has not come. That of a killed indexer never
	// will, but it had not committed either, and the next owner has written the letter anew.
	begun map[string][]byte
	// ended holds the keys whose last part has come, as a write that is retried can store it twice.
	ended map[string]bool
}

// Decode gives either a letter, or the places of those that have been settled. A record
// in parts is given with its last part, and so has that part's place. The others give nothing.
func (d *Decoder) Decode(key, value []byte) (letter *statepb.DeadLetter, settled []Place, err error) {
	var part statepb.LetterPart
	name := string(key)
	if !strings.HasPrefix(name, partKey) || part.UnmarshalVTUnsafe(value) != nil || part.Version != partVersion {
		return decode(key, value)
	}
	if d.begun == nil {
		d.begun, d.ended = map[string][]byte{}, map[string]bool{}
	}
	if d.ended[name] {
		return nil, nil, nil
	}
	whole := d.begun[name]
	if part.Offset <= uint64(len(whole)) {
		whole = append(whole[:part.Offset], part.Data...)
		d.begun[name] = whole
	}
	if part.Offset+uint64(len(part.Data)) < part.Size {
		return nil, nil, nil
	}
	delete(d.begun, name)
	d.ended[name] = true
	if uint64(len(whole)) != part.Size {
		return &statepb.DeadLetter{Reason: "the letter was stored in parts, and its first lie before the records that were read, or have left the topic"}, nil, nil
	}
	return decode(part.Key, whole)
}
