// Package object is the format of the archive's objects, each of which holds a run of one partition's records.
//
// An object is a series of zstd frames, so that zstdcat prints its lines. All else stands in skippable frames:
//
//	object = window... index
//	window = block...       consecutive records, as many as the writer sorts in memory
//	block  = facts text     the records of some of the window's hosts, stream by stream
//
// The text is the streams' bytes, each once. The facts (facts.go) make the very records of it again,
// and the index (index.go) says which hosts, sources and times each block has.
package object

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

const (
	// Day is the span of one folder.
	Day = 24 * time.Hour
	// Spill is how long before its folder's day an object's records may be dated, as hosts' clocks differ a little.
	Spill = time.Hour
	// MixedFolder holds the objects that wrong clocks have spread over more time than that. Every reader looks in it.
	MixedFolder = "mixed"

	timeLayout = "20060102T150405Z"
)

// Name is what an object's key says of it. Two objects have the same name only if they have the same bytes.
type Name struct {
	Topic     string
	Partition int32
	// Life counts the times that the partition's offsets were used again, because its topic was made again or its log was cut.
	Life    int32
	TopicID [16]byte
	// The object covers the offsets from First up to, but without, End.
	First, End int64
	// Earliest and Latest bound the records' times, in seconds since 1970, both rounded down.
	Earliest, Latest int64
	// Ahead says that some chunk claims to have been read well after it was shipped.
	Ahead bool
	Hash  [8]byte
}

// Day is the midnight, in UTC, at which the day of the latest record begins.
func (n Name) Day() time.Time { return time.Unix(n.Latest, 0).UTC().Truncate(Day) }

// Folder is the first part of the key.
func (n Name) Folder() string {
	if n.Earliest < n.Day().Add(-Spill).Unix() {
		return MixedFolder
	}
	return n.Day().Format(time.DateOnly)
}

// Key is the object's path in the archive. A partition's keys in one folder sort in the order of its records.
func (n Name) Key() string {
	ahead := ""
	if n.Ahead {
		ahead = "-ahead"
	}
	return fmt.Sprintf("%s/%s/%d/%03d-%015d-%015d-%s-%s-%x-%x%s.zst", n.Folder(), n.Topic, n.Partition, n.Life, n.First, n.End,
		time.Unix(n.Earliest, 0).UTC().Format(timeLayout), time.Unix(n.Latest, 0).UTC().Format(timeLayout), n.TopicID, n.Hash, ahead)
}

var keyPattern = regexp.MustCompile(`^[^/]+/([\w.-]+)/(\d+)/(\d+)-(\d+)-(\d+)-(\w+)-(\w+)-(\w{32})-(\w{16})(-ahead)?\.zst$`)

// ParseKey reverses Key. It gives false for any other text.
func ParseKey(key string) (Name, bool) {
	parts := keyPattern.FindStringSubmatch(key)
	if parts == nil {
		return Name{}, false
	}
	// A part that cannot be read shows at the end, since the name then has another key.
	number := func(text string) int64 {
		n, _ := strconv.ParseInt(text, 10, 64)
		return n
	}
	seconds := func(text string) int64 {
		t, _ := time.Parse(timeLayout, text)
		return t.Unix()
	}
	n := Name{
		Topic: parts[1], Partition: int32(number(parts[2])), Life: int32(number(parts[3])), First: number(parts[4]), End: number(parts[5]),
		Earliest: seconds(parts[6]), Latest: seconds(parts[7]), Ahead: parts[10] != "",
	}
	_, _ = hex.Decode(n.TopicID[:], []byte(parts[8]))
	_, _ = hex.Decode(n.Hash[:], []byte(parts[9]))
	return n, n.Key() == key
}

// ID names the partition.
func (n Name) ID() source.Partition { return source.Partition{Topic: n.Topic, Number: n.Partition} }

// SameLife says whether the offsets of two objects of a partition can be compared.
func (n Name) SameLife(other Name) bool { return n.Life == other.Life && n.TopicID == other.TopicID }

// Compare orders the objects of a partition as their records were written.
func Compare(a, b Name) int {
	return cmp.Or(cmp.Compare(a.Life, b.Life), cmp.Compare(string(a.TopicID[:]), string(b.TopicID[:])), cmp.Compare(a.First, b.First), cmp.Compare(a.End, b.End))
}
