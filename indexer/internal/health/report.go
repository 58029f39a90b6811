package health

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
)

const (
	// Version is the format of the reports that this release writes, and the newest that it reads.
	Version = 1
	// maxReport is within what Kafka takes in one record by default.
	maxReport = 512 << 10
)

// Topic carries the reports of a group's replicas, keyed by their ids. Only the last minutes of it are read.
func Topic(group string) kafkaclient.Topic {
	const suffix = "-health"
	name := []byte(group[:min(len(group), 249-len(suffix))])
	for i := range name {
		if name[i] != '.' && kafkaclient.ValidateTopic(string(name[i:i+1])) != nil {
			name[i] = '_' // A group's name may hold anything.
		}
	}
	hours := kafkaclient.Milliseconds(time.Hour, 4*time.Hour, 24*time.Hour)
	return kafkaclient.Topic{Name: string(name) + suffix, Partitions: 1, Settings: []kafkaclient.Setting{
		kafkaclient.BrokerTime, {Name: "retention.ms", Values: hours}, {Name: "segment.ms", Values: hours},
	}}
}

// Report is what one replica says of itself. It is sent as JSON.
type Report struct {
	Version int    `json:"version"`
	Group   string `json:"group"`
	// ID is that of the process, and Member is Kafka's name for it in the group, once it has joined.
	ID      string    `json:"id"`
	Member  string    `json:"member,omitempty"`
	Host    string    `json:"host"`
	Release string    `json:"release"`
	Rules   string    `json:"rules"`
	Started time.Time `json:"started"`
	// Sent is by the replica's clock. A reader that has a better time puts that here.
	Sent    time.Time `json:"sent"`
	Stopped bool      `json:"stopped,omitempty"`
	// Problem is an outage that is not the engine's, the archive's or a forward topic's.
	Problem string `json:"problem,omitempty"`
	Engine  Engine `json:"engine"`
	Archive *Lag   `json:"archive,omitempty"`
	Forward *Lag   `json:"forward,omitempty"`
	// Pipelines has the sources of each, by its name.
	Pipelines map[string][]Source `json:"pipelines"`
}

// Encode gives at most maxReport bytes. For that it may take samples out of the report, and then sum up sources, those of least concern first.
func (r *Report) Encode() []byte {
	var sources []*Source
	for _, name := range slices.Sorted(maps.Keys(r.Pipelines)) {
		for i := range r.Pipelines[name] {
			sources = append(sources, &r.Pipelines[name][i])
		}
	}
	slices.SortStableFunc(sources, byConcern)
	shortened, sampled, listed := *r, len(sources), len(sources)
	for {
		value, _ := json.Marshal(shortened) // Plain data always encodes.
		switch {
		case len(value) <= maxReport || listed == 0:
			return value
		case sampled > 16:
			sampled /= 2
			for _, source := range sources[sampled:] {
				source.Samples = nil
			}
		default:
			listed /= 2
			shortened.Pipelines = r.only(sources[:listed])
		}
	}
}

// only sums up each pipeline's other sources as one.
func (r *Report) only(kept []*Source) map[string][]Source {
	pipelines := map[string][]Source{}
	for name, sources := range r.Pipelines {
		others := Source{Name: otherSources}
		for i, source := range sources {
			if source.Name != otherSources && slices.Contains(kept, &sources[i]) {
				pipelines[name] = append(pipelines[name], source)
			} else {
				others.add(source)
			}
		}
		if others.Counts != (Counts{}) {
			pipelines[name] = append(pipelines[name], others)
		}
	}
	return pipelines
}

// Decode checks and reads what Encode gave.
func Decode(value []byte) (*Report, error) {
	r := new(Report)
	// A field of another type does not keep the version from being read.
	err := json.Unmarshal(value, r)
	switch {
	case r.Version > Version:
		return nil, fmt.Errorf("the report has format version %d and this release reads up to %d; upgrade this indexer", r.Version, Version)
	case err != nil || r.Version < 1 || r.ID == "":
		return nil, errors.New("the record is not an indexer's report; give other producers a topic of their own")
	}
	return r, nil
}
