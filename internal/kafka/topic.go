package kafka

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"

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
	Settings   map[string]string
}

// ChunkTopic is a topic for chunks.
func ChunkTopic(name string) Topic { return Topic{Name: name, Partitions: 12} }

var legalTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// ValidateTopic checks a name against Kafka's rules.
func ValidateTopic(name string) error {
	if !legalTopic.MatchString(name) || name == "." || name == ".." {
		return fmt.Errorf("%q is not a topic name; use up to 249 letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

// Ensure waits until the topic exists, creating it if the cluster allows, and
// gives its number of partitions. It fails only when ctx ends.
func (t Topic) Ensure(ctx context.Context, client *kgo.Client, outages *outage.Tracker) (int32, error) {
	subject := "Kafka topic " + t.Name
	for attempt := 0; ; attempt++ {
		partitions, err := t.FindOrCreate(ctx, client)
		if partitions > 0 {
			outages.Clear(subject)
			return partitions, nil
		}
		NoteFailure(ctx, outages, subject, err)
		if err := outage.Backoff(ctx, attempt); err != nil {
			return 0, err
		}
	}
}

// FindOrCreate is one try of Ensure. It gives neither partitions nor an error while a new topic is on its way.
func (t Topic) FindOrCreate(ctx context.Context, client *kgo.Client) (int32, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &t.Name}}
	metadata, err := request.RequestWith(ctx, client)
	if err != nil || len(metadata.Topics) == 0 {
		return 0, err
	}
	switch err := kerr.ErrorForCode(metadata.Topics[0].ErrorCode); {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return 0, t.create(ctx, client, len(metadata.Brokers), false)
	case errors.Is(err, kerr.LeaderNotAvailable):
		return 0, nil
	default:
		return int32(len(metadata.Topics[0].Partitions)), err
	}
}

func (t Topic) create(ctx context.Context, client *kgo.Client, brokers int, onlyAsk bool) error {
	replicas := min(3, brokers)
	topic := kmsg.NewCreateTopicsRequestTopic()
	topic.Topic, topic.NumPartitions, topic.ReplicationFactor = t.Name, t.Partitions, int16(replicas)
	topic.Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: "min.insync.replicas", Value: new(strconv.Itoa(min(2, replicas)))}}
	for name, value := range t.Settings {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics, request.ValidateOnly = []kmsg.CreateTopicsRequestTopic{topic}, onlyAsk
	response, err := request.RequestWith(ctx, client)
	if err != nil || len(response.Topics) == 0 {
		return err
	}
	if err := kerr.ErrorForCode(response.Topics[0].ErrorCode); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return fmt.Errorf("it does not exist and the cluster refused to create it (%w); create it with %d partitions", err, t.Partitions)
	}
	return nil
}
