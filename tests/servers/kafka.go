package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	kafkaVersion = "4.4.0"
	mostBrokers  = 3
)

const kafkaProperties = `process.roles=broker,controller
node.id=%[5]d
listeners=DIRECT://%[1]s,CONTROLLER://%[2]s,PROXIED://%[3]s
advertised.listeners=DIRECT://%[1]s,CONTROLLER://%[2]s,PROXIED://%[4]s
listener.security.protocol.map=DIRECT:PLAINTEXT,CONTROLLER:PLAINTEXT,PROXIED:PLAINTEXT
inter.broker.listener.name=DIRECT
controller.listener.names=CONTROLLER
controller.quorum.voters=%[6]s
log.dirs=data
default.replication.factor=%[7]d
min.insync.replicas=%[8]d
offsets.topic.replication.factor=%[7]d
offsets.topic.num.partitions=%[7]d
transaction.state.log.replication.factor=%[7]d
transaction.state.log.min.isr=%[8]d
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=6000
log.cleaner.dedupe.buffer.size=16777216
log.index.size.max.bytes=1048576
`

// The pattern is the one that Kafka ships with.
const kafkaLogging = `appender.out.type=Console
appender.out.name=out
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=[%d] %p %m (%c)%n
rootLogger.level=INFO
rootLogger.appenderRef.out.ref=out
`

// Broker is one KRaft node, which is a controller too.
type Broker struct {
	*Server
	// ID is its node.id, counted from 1.
	ID int32
	// A proxy that listens on ProxyAddress and passes on to ProxyTarget can stand between
	// clients and the broker: a client that comes through it is told to keep using the proxies.
	ProxyAddress, ProxyTarget string

	controller string
}

// Kafka is the set's first broker.
func (s Set) Kafka() *Server { return s.Broker(1).Server }

// Cluster gives the set's brokers, ordered by ID.
func (s Set) Cluster() (brokers []*Broker) {
	for i := range max(1, s.Brokers) {
		brokers = append(brokers, s.Broker(int32(i+1)))
	}
	return brokers
}

// Broker gives the broker with that ID. Its Start returns only while a majority of
// the brokers run, so use StartBrokers after killing more than one.
func (s Set) Broker(id int32) *Broker {
	port := 92 + 10*int(id-1)
	b := &Broker{
		Server: &Server{Name: "Kafka " + kafkaVersion, Address: s.address(port), Dir: filepath.Join(s.Dir(), "kafka")},
		ID:     id, controller: s.address(port + 1), ProxyTarget: s.address(port + 2), ProxyAddress: s.address(port + 3),
	}
	if id > 1 {
		b.Name, b.Dir = fmt.Sprintf("%s, broker %d", b.Name, id), fmt.Sprintf("%s-%d", b.Dir, id)
	}
	b.command = func(ctx context.Context) (*exec.Cmd, error) { return s.kafkaCommand(ctx, b) }
	b.ready = func(ctx context.Context) error { return b.knows(ctx, 1) }
	return b
}

// StartBrokers starts each broker that does not run, and waits until each knows of all.
func (s Set) StartBrokers(ctx context.Context) error {
	if !s.BrokersFit() {
		return fmt.Errorf("the Kafka in %s has another number of brokers or other settings; delete it first with: make down PORTS=%d", s.Dir(), s.Ports)
	}
	brokers := s.Cluster()
	var all []*Server
	for _, b := range brokers {
		b.ready = func(ctx context.Context) error { return b.knows(ctx, len(brokers)) }
		all = append(all, b.Server)
	}
	return startAll(ctx, all...)
}

// BrokersFit is false if the set's folder holds brokers that were started with other Brokers or BrokerSettings.
func (s Set) BrokersFit() bool {
	first := s.Broker(1)
	written, err := os.ReadFile(filepath.Join(first.Dir, "server.properties"))
	return err != nil || string(written) == s.kafkaProperties(first)
}

// knows gives nil once the broker answers, and lists at least so many live brokers.
func (b *Broker) knows(ctx context.Context, brokers int) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Address), kgo.RequestRetries(0))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	metadata, err := kadm.NewClient(client).BrokerMetadata(ctx)
	if err == nil && len(metadata.Brokers) < brokers {
		return fmt.Errorf("it knows of %d brokers, not %d", len(metadata.Brokers), brokers)
	}
	return err
}

func (s Set) kafkaProperties(b *Broker) string {
	var voters []string
	for _, voter := range s.Cluster() {
		voters = append(voters, fmt.Sprintf("%d@%s", voter.ID, voter.controller))
	}
	replicas, majority := len(voters), len(voters)/2+1
	return fmt.Sprintf(kafkaProperties, b.Address, b.controller, b.ProxyTarget, b.ProxyAddress, b.ID, strings.Join(voters, ","), replicas, majority) + s.BrokerSettings
}

func (s Set) kafkaCommand(ctx context.Context, server *Broker) (*exec.Cmd, error) {
	home, err := javaHome(ctx, 17)
	if err != nil {
		return nil, err
	}
	jars, err := download("kafka-"+kafkaVersion, func(dir string) error {
		return fetchFromMaven(ctx, dir,
			artifact{"org.apache.logging.log4j", "log4j-slf4j2-impl", "2.26.1", "jar"},
			artifact{"org.apache.kafka", "kafka_2.13", kafkaVersion, "jar"})
	})
	if err != nil {
		return nil, err
	}
	err = writeFiles(server.Dir, map[string]string{
		"server.properties": s.kafkaProperties(server),
		"log4j2.properties": kafkaLogging,
	})
	if err != nil {
		return nil, err
	}
	heapMiB := 512
	if s.Brokers > 1 {
		heapMiB = 384
	}
	java := func(args ...string) *exec.Cmd {
		command := exec.Command(filepath.Join(home, "bin", "java"), slices.Concat(s.jvmFlags(heapMiB), s.overrides.brokerFlags,
			[]string{"-Dlog4j2.configurationFile=log4j2.properties", "-cp", filepath.Join(jars, "*")}, args)...)
		command.Dir = server.Dir
		return command
	}
	if _, err := os.Stat(filepath.Join(server.Dir, "data", "meta.properties")); err != nil {
		format := java("kafka.tools.StorageTool", "format", "-t", "dGFpbHJhY2UtbG9jYWwtMQ", "-c", "server.properties")
		if output, err := format.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("format its storage: %w\n%s", err, output)
		}
	}
	return java("kafka.Kafka", "server.properties"), nil
}
