package kafkaclient

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-logs/tailrace/internal/outage"
)

// DefaultTopic carries chunks unless a config names another.
const DefaultTopic = "tailrace"

// Topic says how to create a topic that is missing.
type Topic struct {
	Name       string
	Partitions int32
	// Settings are asked for in this order. The topic is created without those that the cluster refuses.
	Settings []Setting
	// Unkeyed says that its records have no keys, so it must not be compacted.
	Unkeyed bool
}

// Setting is a topic config, with the values that will do, the best first.
type Setting struct {
	Name   string
	Values []string
}

// BrokerTime makes the broker date a topic's records, whatever their producers' clocks say.
var BrokerTime = Setting{"message.timestamp.type", []string{"LogAppendTime"}}

// ChunkTopic is a topic for chunks.
func ChunkTopic(name string) Topic {
	return Topic{Name: name, Partitions: 12, Settings: []Setting{BrokerTime}, Unkeyed: true}
}

// CompactionRemedy is for a topic that is compacted, though its records have no keys.
const CompactionRemedy = "a compacted topic refuses chunks, as they have no keys; give it cleanup.policy=delete with kafka-configs.sh"

var legalTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

// ValidateTopic checks a name against Kafka's rules.
func ValidateTopic(name string) error {
	if !legalTopic.MatchString(name) || len(name) > 249 || name == "." || name == ".." {
		return fmt.Errorf("%q is not a topic name; use up to 249 letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

// Ensure waits until the topic exists, creating it if the cluster allows, and
// gives its number of partitions. It fails only when ctx ends.
func (t Topic) Ensure(ctx context.Context, client *kgo.Client, outages *outage.Tracker) (int32, error) {
	subject := "Kafka topic " + t.Name
	for range outage.Attempts(ctx) {
		partitions, err := t.findOrCreate(ctx, client, outages)
		if partitions > 0 {
			outages.Clear(subject)
			return partitions, nil
		}
		NoteFailure(ctx, outages, subject, err)
	}
	return 0, context.Cause(ctx)
}

// Await is Ensure for a topic that the program can do without: it fails at the first refusal.
func (t Topic) Await(ctx context.Context, client *kgo.Client, outages *outage.Tracker) error {
	for range outage.Attempts(ctx) {
		partitions, err := t.findOrCreate(ctx, client, outages)
		if partitions > 0 || err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// findOrCreate is one try of Ensure. It gives neither partitions nor an error while a new topic is on its way.
func (t Topic) findOrCreate(ctx context.Context, client *kgo.Client, outages *outage.Tracker) (int32, error) {
	found, err := describe(ctx, client, t.Name)
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		refusals, err := t.create(ctx, client, false)
		for _, refusal := range refusals {
			outages.Warn(fmt.Sprintf("Kafka topic %s was created, but %v", t.Name, refusal))
		}
		return 0, err
	case errors.Is(err, kerr.LeaderNotAvailable):
		return 0, nil
	default:
		return int32(len(found.Partitions)), err
	}
}

// describe asks for a topic's partitions, and does not have the broker create it.
func describe(ctx context.Context, client *kgo.Client, name string) (kmsg.MetadataResponseTopic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	metadata, err := request.RequestWith(ctx, client)
	if err != nil || len(metadata.Topics) == 0 {
		return kmsg.MetadataResponseTopic{}, err
	}
	return metadata.Topics[0], kerr.ErrorForCode(metadata.Topics[0].ErrorCode)
}

// answer is a broker's error code with its own words, which say more than the code's usual text.
type answer struct {
	code  *kerr.Error
	words string
}

func answerOf(code int16, words *string) error {
	known := kerr.TypedErrorForCode(code)
	switch {
	case known == nil:
		return nil
	case words == nil || *words == "":
		return known
	}
	return answer{known, *words}
}

func (a answer) Error() string { return fmt.Sprintf("%s: %q", a.code.Message, a.words) }

func (a answer) Unwrap() error { return a.code }
