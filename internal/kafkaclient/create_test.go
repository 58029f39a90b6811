package kafkaclient

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tailrace-logs/tailrace/internal/checkup"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// controller answers requests for topics as a cluster would of which one broker is up.
type controller struct {
	// placeable is the brokers that can be given a replica, and preferred is default.replication.factor.
	placeable, preferred int16
	// policy gives the reason for a refusal, or "".
	policy func(partitions int32, configs map[string]string) string
	// created is the last topic that was accepted for good.
	created string
}

func (c *controller) start(t *testing.T) *kfake.Cluster {
	cluster := kfake.MustCluster(kfake.NumBrokers(1))
	t.Cleanup(cluster.Close)
	cluster.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return c.answer(request.(*kmsg.CreateTopicsRequest)), nil, true
	})
	return cluster
}

func (c *controller) answer(request *kmsg.CreateTopicsRequest) kmsg.Response {
	topic, configs := request.Topics[0], map[string]string{}
	for _, config := range topic.Configs {
		configs[config.Name] = *config.Value
	}
	replicas := cmp.Or(max(0, topic.ReplicationFactor), c.preferred)
	result := kmsg.NewCreateTopicsResponseTopic()
	result.Topic = topic.Topic
	switch {
	case replicas > c.placeable:
		result.ErrorCode, result.ErrorMessage = kerr.InvalidReplicationFactor.Code, new(fmt.Sprintf("only %d can be placed", c.placeable))
	case c.policy != nil && c.policy(topic.NumPartitions, configs) != "":
		result.ErrorCode, result.ErrorMessage = kerr.PolicyViolation.Code, new(c.policy(topic.NumPartitions, configs))
	case request.ValidateOnly:
		result.ReplicationFactor = replicas
	default:
		c.created = fmt.Sprintf("%dx%d %v", topic.NumPartitions, replicas, configs)
	}
	response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
	response.Topics = append(response.Topics, result)
	return response
}

func clientOf(t *testing.T, seeds ...string) *kgo.Client {
	client, err := (&Connection{Brokers: seeds}).NewClient("test", outage.NewTracker(zap.NewNop()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestReplicasDoNotDependOnTheBrokersThatAreUp(t *testing.T) {
	for name, c := range map[string]struct {
		controller
		seeds int
		want  string
	}{
		"a single broker":               {controller{placeable: 1, preferred: 1}, 1, "12x1 map[min.insync.replicas:1]"},
		"two names of a single broker":  {controller{placeable: 1, preferred: 1}, 2, "12x1 map[min.insync.replicas:1]"},
		"two brokers":                   {controller{placeable: 2, preferred: 1}, 1, "12x2 map[min.insync.replicas:1]"},
		"three that have registered":    {controller{placeable: 3, preferred: 1}, 1, "12x3 map[min.insync.replicas:2]"},
		"a default of four":             {controller{placeable: 6, preferred: 4}, 1, "12x4 map[min.insync.replicas:2]"},
		"a default of two":              {controller{placeable: 3, preferred: 2}, 1, "12x2 map[min.insync.replicas:1]"},
		"a default that is not met yet": {controller{placeable: 2, preferred: 3}, 1, ""},
		"one of three in the config":    {controller{placeable: 1, preferred: 1}, 3, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var seeds []string
			address := c.start(t).ListenAddrs()[0]
			for range c.seeds {
				seeds = append(seeds, address)
			}
			_, err := Topic{Name: "logs", Partitions: 12}.create(t.Context(), clientOf(t, seeds...), false)
			waits := err != nil && strings.Contains(err.Error(), "too few brokers are up") && strings.Contains(err.Error(), "can be placed")
			if c.created != c.want || waits != (c.want == "") {
				t.Errorf("created %q, not %q, with %v", c.created, c.want, err)
			}
		})
	}
}

func TestTheGroupsOffsetsTellOfBrokersThatAreDown(t *testing.T) {
	cluster := kfake.MustCluster(kfake.NumBrokers(3), kfake.SeedTopics(1, "__consumer_offsets"))
	defer cluster.Close()
	if known := (&draft{client: clientOf(t, cluster.ListenAddrs()[0])}).brokersKnown(t.Context()); known != 3 {
		t.Errorf("%d brokers are known", known)
	}
}

var demanding = Topic{Name: "logs", Partitions: 12, Settings: []Setting{
	{"max.message.bytes", []string{"32", "16", "8"}}, {"segment.ms", []string{"1", "2"}}, {"retention.ms", []string{"-1"}},
}}

// capped allows 8 bytes and no segment.ms, and gives the reason that it is told to.
func capped(reason func(name string) string) func(int32, map[string]string) string {
	return func(_ int32, configs map[string]string) string {
		if size := configs["max.message.bytes"]; size != "" && size != "8" {
			return reason("max.message.bytes")
		}
		if configs["segment.ms"] != "" {
			return reason("segment.ms")
		}
		return ""
	}
}

func named(name string) string { return "Config property '" + name + "' is out of bounds." }

func TestATopicMakesDoWithWhatAPolicyAllows(t *testing.T) {
	const made = "12x3 map[max.message.bytes:8 min.insync.replicas:2 retention.ms:-1]"
	for name, c := range map[string]struct {
		policy     func(int32, map[string]string) string
		want, told string
	}{
		"it names the setting": {capped(named), made,
			`refuses max.message.bytes=32 (POLICY_VIOLATION: "Config property 'max.message.bytes' is out of bounds."), so the topic makes do with 8`},
		"it names nothing": {capped(func(string) string { return "Not allowed." }), made,
			`refuses segment.ms=1 (POLICY_VIOLATION: "Not allowed."), so the topic makes do with its own default`},
		"it also demands a setting": {func(partitions int32, configs map[string]string) string {
			if configs["retention.ms"] == "" {
				return "State a retention."
			}
			return capped(named)(partitions, configs)
		}, made, "refuses segment.ms=1"},
		"it limits partitions": {func(partitions int32, configs map[string]string) string {
			if partitions > 6 {
				return "At most 6 partitions."
			}
			return capped(named)(partitions, configs)
		}, strings.Replace(made, "12x", "-1x", 1), "refuses partitions=12"},
		"it refuses all": {func(int32, map[string]string) string { return "Ask the platform team." }, "", `POLICY_VIOLATION: "Ask the platform team."`},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := &controller{placeable: 3, preferred: 3, policy: c.policy}
			connection := &Connection{Brokers: cluster.start(t).ListenAddrs()}

			var checked strings.Builder
			report := &checkup.Report{Out: &checked}
			connection.Probe(t.Context(), report, Needs{Write: []Topic{demanding}})
			if cluster.created != "" || !strings.Contains(checked.String(), c.told) || (report.Err() != nil) != (c.want == "") {
				t.Errorf("the check created %q, ended with %v, and said:\n%s", cluster.created, report.Err(), &checked)
			}

			core, logs := observer.New(zap.WarnLevel)
			_, err := demanding.findOrCreate(t.Context(), clientOf(t, connection.Brokers...), outage.NewTracker(zap.New(core)))
			if told := fmt.Sprint(err, logs.All()); cluster.created != c.want || !strings.Contains(told, c.told) {
				t.Errorf("created %q, not %q, and said %s", cluster.created, c.want, told)
			}
		})
	}
}
