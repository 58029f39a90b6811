package source

import (
	"encoding/json"
	"fmt"
)

const commitVersion = 1

// Commit is a partition's committed offset, with what travels in its metadata.
type Commit struct {
	// Offset is where reading resumes, or -1 for the partition's start.
	Offset  int64 `json:"-"`
	Version int   `json:"tailrace"`
	// Topic is the topic's id, which tells it from a recreated one.
	Topic string `json:"topic"`
	// Generation names the stream states that go with Offset. Kafka's own tools
	// drop it when they reset an offset, and so start with fresh states.
	Generation string `json:"generation"`
	// Rules is the hash of the rules under which records before Until may have
	// been written. No owner writes a record's documents before it has committed that.
	Rules string `json:"rules"`
	Until int64  `json:"until"`
	// Since is the first record that no other rules have written.
	Since int64 `json:"since"`
	// Held names the hold for which the owner has stopped at Offset.
	Held string `json:"held,omitempty"`

	// Epoch is that of the record before Offset.
	Epoch Epoch `json:"epoch,omitzero"`
	// Reached is where earlier writing ended, while a reset has put Until before that.
	Reached int64 `json:"reached,omitempty"`
	// Term numbers the owners, and Saved is the serial of the progress record that goes with this commit.
	Term  uint64 `json:"term,omitempty"`
	Saved uint64 `json:"saved,omitempty"`
}

// Epoch is a leader epoch, as far as an owner has read in it. Kafka gives an offset to another record
// only in a later epoch, so the two together name a record for good.
type Epoch struct {
	Known  bool  `json:"known"`
	Number int32 `json:"number"`
	// From is the first offset that was read in it.
	From int64 `json:"from"`
}

// NoTopicID is the id of every topic before Kafka 2.8.
const NoTopicID = "AAAAAAAAAAAAAAAAAAAAAA=="

// SameTopic says that two ids may be of one topic. A topic gains its id when its brokers are upgraded.
func SameTopic(a, b string) bool { return a == b || a == NoTopicID || b == NoTopicID }

// ParseCommit reads what Kafka holds for a partition of the topic with that id.
func ParseCommit(offset int64, metadata, topicID string) (Commit, error) {
	c := Commit{Offset: offset}
	ours := json.Unmarshal([]byte(metadata), &c) == nil && c.Version > 0
	switch {
	case c.Version > commitVersion:
		return c, fmt.Errorf("the group's offsets have format version %d and this release reads up to %d; upgrade this indexer", c.Version, commitVersion)
	case ours && !SameTopic(c.Topic, topicID):
		return Commit{Offset: -1, Version: commitVersion, Topic: topicID}, nil
	case !ours:
		return Commit{Offset: offset, Version: commitVersion, Topic: topicID}, nil
	}
	c.Topic = topicID
	return c, nil
}

// Metadata is the text to commit with Offset.
func (c Commit) Metadata() string {
	text, _ := json.Marshal(c) // plain fields cannot fail
	return string(text)
}
