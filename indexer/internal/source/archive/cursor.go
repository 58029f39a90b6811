package archive

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/object"
)

const cursorVersion = 1

// Group names the consumer group that archives for the indexers of a group.
func Group(indexers string) string { return indexers + "-archive" }

// Cursor is how far a partition is archived. It is the offset that the archive's group commits, with that commit's metadata.
type Cursor struct {
	// Next is the first offset that is neither archived nor known to be lost.
	Next int64 `json:"-"`
	// Reset says that one of Kafka's tools has set Next, and that the rest is not known.
	Reset bool `json:"-"`

	Version int `json:"tailrace_archive"`
	// Place tells the archive from another that the group wrote to under an earlier config.
	Place   string       `json:"place"`
	TopicID kadm.TopicID `json:"-"`
	Life    int32        `json:"life"`
	// Previous is the key of the last object, if there has been one.
	Previous string `json:"previous,omitempty"`
	// Lost counts the offsets just before Next that Kafka deleted before they were archived.
	Lost int64 `json:"lost,omitempty"`
	// Last is the last record that was archived in this life, if that is known.
	Last *object.Mark `json:"last,omitempty"`
}

// storedCursor is needed because kadm writes a topic's id as JSON, but does not read it.
type storedCursor struct {
	*Cursor
	Topic []byte `json:"topic"`
}

// NewCursor stands at an offset of a partition of which nothing is known to be archived.
func (a *Archive) NewCursor(topic kadm.TopicID, next int64) Cursor {
	return Cursor{Next: next, Version: cursorVersion, TopicID: topic, Place: fmt.Sprintf("%.8x", sha256.Sum256([]byte(a.Config.Endpoint+" "+a.String())))}
}

// Follow moves the cursor to the end of an object, whose last record may not be known.
func (c *Cursor) Follow(n object.Name, last *object.Mark) {
	c.TopicID, c.Life, c.Next = n.TopicID, n.Life, n.End
	c.Previous, c.Last = n.Key(), last
	c.Lost = 0
}

// Metadata is the text to commit with Next.
func (c Cursor) Metadata() string {
	text, _ := json.Marshal(storedCursor{&c, c.TopicID[:]}) // Plain fields cannot fail.
	return string(text)
}

// Cursors gives those that the archive's group has committed for this archive. group is kafka.group.
func (a *Archive) Cursors(ctx context.Context, admin *kadm.Client, group string) (map[source.Partition]Cursor, error) {
	commits, err := admin.FetchOffsets(ctx, Group(group))
	if err == nil {
		err = commits.Error()
	}
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, err
	}
	cursors := map[source.Partition]Cursor{}
	for _, commit := range commits.Sorted() {
		if commit.At < 0 || !slices.Contains(a.Topics, commit.Topic) {
			continue
		}
		fresh := a.NewCursor(kadm.TopicID{}, commit.At)
		id, stored := source.Partition{Topic: commit.Topic, Number: commit.Partition}, storedCursor{Cursor: &Cursor{Next: commit.At}}
		switch {
		case json.Unmarshal([]byte(commit.Metadata), &stored) != nil || stored.Version == 0:
			fresh.Reset = true
			cursors[id] = fresh
		case stored.Version > cursorVersion:
			return nil, fmt.Errorf("its offsets have format version %d and this release reads up to %d; upgrade this indexer", stored.Version, cursorVersion)
		case stored.Place == fresh.Place:
			copy(stored.TopicID[:], stored.Topic)
			cursors[id] = *stored.Cursor
		}
	}
	return cursors, nil
}
