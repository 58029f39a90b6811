package kafkaclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/internal/checkup"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// Needs is what a program must be allowed.
type Needs struct {
	Read, Write []Topic
	// Group, if set, is the consumer group that it joins.
	Group string
	// MoreGroups are those that it joins beside Group.
	MoreGroups []string
	// TransactionalIDPrefix, if set, begins the ids of its transactions.
	TransactionalIDPrefix string
	// Fleet is what only the fleet view needs.
	Fleet *Needs
	// Skew, if set, gives how far the host's clock is ahead of the brokers', or why that is unknown.
	Skew func(context.Context, *kgo.Client) (time.Duration, error)
}

// Probe logs in to every broker and asks what the user may do. It changes nothing that any reader sees.
func (c *Connection) Probe(ctx context.Context, report *checkup.Report, needs Needs) {
	client, err := c.NewClient("tailrace-check", outage.NewTracker(zap.NewNop()))
	if err != nil {
		report.Add("Kafka", err)
		return
	}
	defer client.Close()
	p := &probe{Connection: c, client: client, report: report, missing: map[string]bool{}}
	if !p.reachBrokers(ctx) {
		report.Unknown("Kafka's permissions", "mend the connections first")
		return
	}
	p.permissions(ctx, needs)
	if needs.Skew != nil {
		skew, err := needs.Skew(ctx, client)
		reportSkew(report, skew, err)
	}
}

func reportSkew(report *checkup.Report, skew time.Duration, err error) {
	const subject = "This host's clock agrees with Kafka's"
	switch {
	case err != nil:
		report.Unknown(subject, err.Error())
	case skew.Abs() >= NotableSkew:
		report.Warn("This host's clock", DescribeSkew(skew))
	default:
		report.Add(subject, nil)
	}
}

func (p *probe) permissions(ctx context.Context, needs Needs) {
	for _, topic := range needs.Read {
		p.topic(ctx, "Read", kmsg.ACLOperationRead, topic)
	}
	for _, topic := range needs.Write {
		p.topic(ctx, "Write", kmsg.ACLOperationWrite, topic)
	}
	if needs.Group != "" {
		p.group(ctx, needs.Group)
	}
	for _, group := range needs.MoreGroups {
		p.group(ctx, group)
	}
	if needs.TransactionalIDPrefix != "" {
		p.transactions(ctx, needs.TransactionalIDPrefix)
	}
	if needs.Fleet != nil {
		p.report = p.report.For("the fleet view")
		p.permissions(ctx, *needs.Fleet)
	}
}

type probe struct {
	*Connection
	client  *kgo.Client
	report  *checkup.Report
	brokers []kmsg.MetadataResponseBroker
	// missing holds the topics whose creation has been tried.
	missing map[string]bool
}

// reachBrokers says whether every broker that the cluster names can be used.
func (p *probe) reachBrokers(ctx context.Context) bool {
	tried := map[string]bool{}
	for i, seed := range p.client.SeedBrokers() {
		tried[p.Brokers[i]] = p.reach(ctx, "Connect to Kafka at "+p.Brokers[i], seed)
	}
	reached := len(p.brokers) > 0
	for _, broker := range p.brokers {
		address := net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
		works, known := tried[address]
		if !known {
			subject := fmt.Sprintf("Connect to Kafka at %s, from advertised.listeners of broker %d", address, broker.NodeID)
			works = p.reach(ctx, subject, p.client.Broker(int(broker.NodeID)))
		}
		reached = reached && works
	}
	return reached
}

func (p *probe) reach(ctx context.Context, subject string, broker *kgo.Broker) bool {
	ctx, cancel := context.WithTimeout(ctx, checkup.Patience)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{} // nil would list them all
	metadata, err := request.RequestWith(ctx, broker)
	if err != nil {
		return p.report.Add(subject, p.explain(err))
	}
	p.brokers = metadata.Brokers
	return p.report.Add(subject, nil)
}

func (p *probe) topic(ctx context.Context, verb string, operation kmsg.ACLOperation, topic Topic) {
	ctx, cancel := context.WithTimeout(ctx, checkup.Patience)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic.Name}}
	request.IncludeTopicAuthorizedOperations = true
	metadata, err := request.RequestWith(ctx, p.client)
	found := kmsg.NewMetadataResponseTopic()
	if err == nil && len(metadata.Topics) > 0 {
		found = metadata.Topics[0]
		err = kerr.ErrorForCode(found.ErrorCode)
	}
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		err = nil
		p.creation(ctx, topic)
	}
	if len(p.brokers) > 1 && slices.ContainsFunc(found.Partitions, hasOneReplica) {
		p.report.Warn("Kafka topic "+topic.Name, "it has one replica, so one broker's restart holds it up and one disk's loss loses it; add replicas with kafka-reassign-partitions.sh")
	}
	if topic.Unkeyed && p.isCompacted(ctx, topic.Name) {
		p.report.Add("Settings of Kafka topic "+topic.Name, errors.New(CompactionRemedy))
	}
	p.judge(verb, operation, "topic "+topic.Name, found.AuthorizedOperations, err)
}

// isCompacted gives false if the user may not see the topic's settings, which no program needs.
func (p *probe) isCompacted(ctx context.Context, name string) bool {
	const policy = "cleanup.policy"
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, ConfigNames: []string{policy}}}
	response, err := request.RequestWith(ctx, p.client)
	if err != nil || len(response.Resources) == 0 {
		return false
	}
	return slices.ContainsFunc(response.Resources[0].Configs, func(c kmsg.DescribeConfigsResponseResourceConfig) bool {
		return c.Name == policy && c.Value != nil && strings.Contains(*c.Value, "compact")
	})
}

func hasOneReplica(p kmsg.MetadataResponseTopicPartition) bool { return len(p.Replicas) == 1 }

func (p *probe) creation(ctx context.Context, topic Topic) {
	if p.missing[topic.Name] {
		return
	}
	p.missing[topic.Name] = true
	refusals, err := topic.create(ctx, p.client, true)
	p.report.Add("Create Kafka topic "+topic.Name, err)
	for _, refusal := range refusals {
		p.report.Warn("Kafka topic "+topic.Name, refusal.String())
	}
}

func (p *probe) group(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(ctx, checkup.Patience)
	defer cancel()
	// Describing a group that does not exist yet tells no permissions. Leaving it
	// takes the same one as joining, and moves nobody if the member is unknown.
	request := kmsg.NewPtrLeaveGroupRequest()
	request.Group = name
	request.MemberID = "tailrace-check"
	request.Members = []kmsg.LeaveGroupRequestMember{{MemberID: request.MemberID}}
	response, err := request.RequestWith(ctx, p.client)
	if err == nil && !slices.Contains([]int16{kerr.UnknownMemberID.Code, kerr.GroupIDNotFound.Code}, response.ErrorCode) {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	p.judge("Read", kmsg.ACLOperationRead, "group "+name, 1<<kmsg.ACLOperationRead, err)
}

// TransactionsRemedy is for a cluster that has no transaction coordinator.
const TransactionsRemedy = "a cluster of fewer than three brokers needs a lower transaction.state.log.replication.factor and transaction.state.log.min.isr"

func (p *probe) transactions(ctx context.Context, prefix string) {
	ctx, cancel := context.WithTimeout(ctx, checkup.Patience)
	defer cancel()
	// Ending a transaction of an id that nobody holds takes the same permission as beginning one, and fences nobody.
	request := kmsg.NewPtrEndTxnRequest()
	request.TransactionalID = prefix + "check"
	response, err := request.RequestWith(ctx, p.client)
	if err == nil && response.ErrorCode != kerr.InvalidProducerIDMapping.Code {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if errors.Is(err, kerr.CoordinatorNotAvailable) || errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%w; %s", err, TransactionsRemedy)
	}
	p.judge("Write", kmsg.ACLOperationWrite, "transactional ids "+prefix+"*", 1<<kmsg.ACLOperationWrite, err)
}

// judge reports whether an operation is allowed. allowed is the broker's bit set of authorized operations.
func (p *probe) judge(verb string, operation kmsg.ACLOperation, resource string, allowed int32, err error) {
	subject := verb + " Kafka " + resource
	refused := errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.GroupAuthorizationFailed) || errors.Is(err, kerr.TransactionalIDAuthorizationFailed)
	switch {
	case err == nil && allowed == math.MinInt32:
		p.report.Unknown(subject, "this broker does not tell what it allows")
	case refused, err == nil && allowed&(1<<operation) == 0:
		if p.SASL.is(mskIAM) {
			p.report.Add(subject, fmt.Errorf("not allowed; give the IAM policy the kafka-cluster actions that docs/managed.md lists for %s on the %s", verb, resource))
			return
		}
		user := "this client"
		if p.SASL != nil {
			user = cmp.Or(p.SASL.Username, user)
		}
		p.report.Add(subject, fmt.Errorf("not allowed; give %s an ACL for %s on the %s", user, verb, resource))
	default:
		p.report.Add(subject, err)
	}
}
