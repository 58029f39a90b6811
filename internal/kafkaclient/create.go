package kafkaclient

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// clusterDefault stands for a count of partitions or replicas that the cluster chooses.
	clusterDefault = -1
	// safeReplicas let one broker be away while two still hold each record.
	safeReplicas = 3
)

// Milliseconds writes durations as a Setting's values.
func Milliseconds(durations ...time.Duration) (values []string) {
	for _, d := range durations {
		values = append(values, strconv.FormatInt(d.Milliseconds(), 10))
	}
	return values
}

// refusal is a setting whose best value the cluster does not allow.
type refusal struct {
	name, wanted string
	// taken is "" if the cluster's default applies.
	taken  string
	reason error
}

func (r refusal) String() string {
	instead := "its own default"
	if r.taken != "" {
		instead = r.taken
	}
	return fmt.Sprintf("the cluster refuses %s=%s (%v), so the topic makes do with %s", r.name, r.wanted, r.reason, instead)
}

// draft is a topic as it is proposed to the cluster. Each setting stands at its first value.
type draft struct {
	Topic
	client   *kgo.Client
	replicas int16
	refusals []refusal
}

// create makes the topic, or only asks whether it could, and gives what it must do without.
func (t Topic) create(ctx context.Context, client *kgo.Client, validateOnly bool) ([]refusal, error) {
	d := &draft{Name: t.Name, Partitions: t.Partitions, client: client}
	err := d.chooseReplicas(ctx)
	if err == nil {
		// All replicas but one at most must be in sync, so that one broker may restart.
		inSync := Setting{"min.insync.replicas", []string{strconv.Itoa(max(1, min(2, int(d.replicas)-1)))}}
		d.Settings = slices.Concat([]Setting{inSync}, t.Settings)
		err = d.negotiate(ctx)
	}
	if err == nil && !validateOnly {
		_, err = d.submit(ctx, false)
	}
	switch {
	case err == nil:
		return d.refusals, nil
	case errors.Is(err, kerr.TopicAlreadyExists):
		return nil, nil
	case errors.Is(err, kerr.InvalidReplicationFactor):
		return nil, fmt.Errorf("it does not exist, and too few brokers are up to create it (%w); start the others, or create it yourself with %d partitions and fewer replicas", err, t.Partitions)
	case holds[*kerr.Error](err):
		return nil, fmt.Errorf("it does not exist and the cluster refused to create it (%w); create it with %d partitions", err, t.Partitions)
	}
	return nil, err
}

// chooseReplicas takes the cluster's default replication factor if that is above 1. Otherwise it takes 3, or fewer
// in a smaller cluster. It finds the size by dry runs, since the metadata leaves out brokers that are down.
func (d *draft) chooseReplicas(ctx context.Context) error {
	d.replicas = clusterDefault
	preferred, err := d.submit(ctx, true)
	if preferred > 1 || err != nil && !isPolicy(err) && !errors.Is(err, errNoDefaults) {
		d.replicas = preferred
		return err
	}
	least := d.brokersKnown(ctx)
	// A KRaft cluster places replicas also on brokers that are down. It refuses only more than it has ever seen.
	for d.replicas = safeReplicas; ; d.replicas-- {
		_, err := d.submit(ctx, true)
		if isPolicy(err) {
			return nil
		}
		if d.replicas <= least || !errors.Is(err, kerr.InvalidReplicationFactor) {
			return err
		}
	}
}

// brokersKnown is how many brokers the cluster must have, by the config and by where it keeps its groups' offsets.
func (d *draft) brokersKnown(ctx context.Context) int16 {
	// Two addresses may be two names of one broker.
	if len(d.client.SeedBrokers()) >= safeReplicas {
		return safeReplicas
	}
	holders := map[int32]bool{}
	offsets, _ := describe(ctx, d.client, "__consumer_offsets") // it may not exist yet, or be hidden from this user
	for _, partition := range offsets.Partitions {
		for _, broker := range partition.Replicas {
			holders[broker] = true
		}
	}
	return int16(max(1, min(safeReplicas, len(holders))))
}

// negotiate weakens or drops settings until the cluster's policy accepts the draft.
func (d *draft) negotiate(ctx context.Context) error {
	for {
		_, err := d.submit(ctx, true)
		if !isPolicy(err) {
			return err
		}
		named := slices.IndexFunc(d.Settings, func(s Setting) bool { return mentions(err, s.Name) })
		switch {
		case named >= 0:
			d.giveWay(named, err)
		case d.Partitions != clusterDefault && mentions(err, "partition"):
			d.refusals = append(d.refusals, refusal{name: "partitions", wanted: strconv.Itoa(int(d.Partitions)), reason: err})
			d.Partitions = clusterDefault
		default:
			return d.addOneByOne(ctx)
		}
	}
}

// addOneByOne finds the settings that a policy refuses without naming them.
func (d *draft) addOneByOne(ctx context.Context) error {
	wanted := d.Settings
	d.Settings = nil
	if _, err := d.submit(ctx, true); err != nil {
		return err
	}
	for _, setting := range wanted {
		last := len(d.Settings)
		d.Settings = append(d.Settings, setting)
		for len(d.Settings) > last {
			_, err := d.submit(ctx, true)
			if err == nil {
				break
			}
			if !isPolicy(err) {
				return err
			}
			d.giveWay(last, err)
		}
	}
	return nil
}

// giveWay moves a setting to its next value, or drops it after its last.
func (d *draft) giveWay(i int, reason error) {
	setting := &d.Settings[i]
	known := slices.IndexFunc(d.refusals, func(r refusal) bool { return r.name == setting.Name })
	if known < 0 {
		known = len(d.refusals)
		d.refusals = append(d.refusals, refusal{name: setting.Name, wanted: setting.Values[0], reason: reason})
	}
	setting.Values = setting.Values[1:]
	if len(setting.Values) > 0 {
		d.refusals[known].taken = setting.Values[0]
		return
	}
	d.refusals[known].taken = ""
	d.Settings = slices.Delete(d.Settings, i, i+1)
}

var errNoDefaults = errors.New("a broker before Kafka 2.4 does not apply its defaults")

// submit sends the draft in a CreateTopics request. It gives the number of replicas that the cluster chose, if it tells.
func (d *draft) submit(ctx context.Context, validateOnly bool) (replicas int16, err error) {
	topic := kmsg.NewCreateTopicsRequestTopic()
	topic.Topic = d.Name
	topic.NumPartitions = d.Partitions
	topic.ReplicationFactor = d.replicas
	for _, setting := range d.Settings {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: setting.Name, Value: &setting.Values[0]})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{topic}
	request.ValidateOnly = validateOnly
	response, err := request.RequestWith(ctx, d.client)
	switch {
	case err != nil || len(response.Topics) == 0:
		return 0, err
	case d.replicas == clusterDefault && response.Version < 4:
		return 0, errNoDefaults
	}
	result := response.Topics[0]
	return result.ReplicationFactor, answerOf(result.ErrorCode, result.ErrorMessage)
}

// isPolicy says whether the cluster objects to what was asked for, so that asking for less may help.
func isPolicy(err error) bool {
	return errors.Is(err, kerr.PolicyViolation) || errors.Is(err, kerr.InvalidConfig) ||
		errors.Is(err, kerr.InvalidRequest) || errors.Is(err, kerr.InvalidPartitions)
}

// mentions looks for a whole name in the broker's words, where retention.ms is not delete.retention.ms.
func mentions(err error, name string) bool {
	said, _ := errors.AsType[answer](err)
	words := strings.FieldsFunc(strings.ToLower(said.words), func(r rune) bool { return r != '.' && (r < 'a' || r > 'z') })
	return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, name) })
}
