// Package heartbeat holds the rules of the heartbeat format that protobuf
// cannot state: its version, its topic, its timing and its size.
package heartbeat

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/proto/fleetpb"
)

const (
	// Version is the format that this release writes, and the newest it reads.
	Version = 1
	// Interval is the longest that an agent waits between two heartbeats.
	Interval = 15 * time.Second
	// Expiry is how long a host is remembered after its last heartbeat.
	Expiry = 7 * 24 * time.Hour
	// MaxFiles, MaxFlows and MaxSources bound a heartbeat's lists, and MaxText each text in it but the labels.
	MaxFiles, MaxFlows, MaxSources, MaxText = 30, 8, 8, 300
)

// Topic carries the heartbeats of the agents that ship to a topic of chunks.
// Compaction keeps one for each agent, and the broker's clock dates them.
func Topic(chunkTopic string) kafkaclient.Topic {
	const suffix = "-heartbeats"
	return kafkaclient.Topic{
		Name: chunkTopic[:min(len(chunkTopic), 249-len(suffix))] + suffix, Partitions: 1,
		Settings: []kafkaclient.Setting{
			kafkaclient.BrokerTime,
			{Name: "cleanup.policy", Values: []string{"compact,delete", "compact"}},
			{Name: "retention.ms", Values: kafkaclient.Milliseconds(Expiry)},
			// Only a segment that has ended is compacted.
			{Name: "segment.ms", Values: kafkaclient.Milliseconds(10*time.Minute, time.Hour, 4*time.Hour, 24*time.Hour)},
		},
	}
}

// Clock returns the clock by which an agent dates its records for a topic of chunks.
// It learns the brokers' time by writing to that topic's heartbeat topic.
func Clock(client *kgo.Client, chunkTopic string) *kafkaclient.Clock {
	return &kafkaclient.Clock{Client: client, Topic: chunkTopic, Witness: Topic(chunkTopic).Name}
}

// Clip makes text valid UTF-8 of at most MaxText bytes. It keeps both ends, where a path or an error says the most.
func Clip(text string) string { return ClipTo(MaxText, text) }

// ClipTo is Clip with another limit.
func ClipTo(limit int, text string) string {
	const gap = "…"
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= limit {
		return text
	}
	half := (limit - len(gap)) / 2
	return strings.ToValidUTF8(text[:half]+gap+text[len(text)-half:], "")
}

var errForeign = errors.New("the record is not a heartbeat; give other producers a topic of their own")

// Decode checks a record's value. The heartbeat aliases it.
func Decode(value []byte) (*fleetpb.Heartbeat, error) {
	h := new(fleetpb.Heartbeat)
	err := h.UnmarshalVTUnsafe(value)
	switch {
	case err == nil && h.Version > Version:
		return nil, fmt.Errorf("the heartbeat has format version %d and this release reads up to %d; upgrade the indexers", h.Version, Version)
	case err != nil || h.Version == 0 || h.Host == "" || h.Interval == 0:
		return nil, errForeign
	}
	return h, nil
}
