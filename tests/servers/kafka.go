package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

const kafkaVersion = "4.4.0"

const kafkaProperties = `process.roles=broker,controller
node.id=1
listeners=DIRECT://%[1]s,CONTROLLER://%[2]s,PROXIED://%[3]s
advertised.listeners=DIRECT://%[1]s,CONTROLLER://%[2]s,PROXIED://%[4]s
listener.security.protocol.map=DIRECT:PLAINTEXT,CONTROLLER:PLAINTEXT,PROXIED:PLAINTEXT
inter.broker.listener.name=DIRECT
controller.listener.names=CONTROLLER
controller.quorum.voters=1@%[2]s
log.dirs=data
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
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

// KafkaProxy gives the addresses for a proxy to put between clients and the
// broker: a client that comes through it is told to keep using it.
func (s Set) KafkaProxy() (listen, target string) { return s.address(95), s.address(94) }

// Kafka is the set's broker.
func (s Set) Kafka() *Server {
	server := &Server{Name: "Kafka " + kafkaVersion, Address: s.address(92), Dir: filepath.Join(s.Dir(), "kafka")}
	server.command = func(ctx context.Context) (*exec.Cmd, error) { return s.kafkaCommand(ctx, server) }
	server.ready = func(ctx context.Context) error {
		client, err := kgo.NewClient(kgo.SeedBrokers(server.Address))
		if err != nil {
			return err
		}
		defer client.Close()
		return client.Ping(ctx)
	}
	return server
}

func (s Set) kafkaCommand(ctx context.Context, server *Server) (*exec.Cmd, error) {
	if _, err := javaHome(ctx); err != nil {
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
	advertised, proxied := s.KafkaProxy()
	err = writeFiles(server.Dir, map[string]string{
		"server.properties": fmt.Sprintf(kafkaProperties, server.Address, s.address(93), proxied, advertised) + s.overrides.kafka,
		"log4j2.properties": kafkaLogging,
	})
	if err != nil {
		return nil, err
	}
	java := func(args ...string) *exec.Cmd {
		command := exec.Command("java", slices.Concat(s.jvmFlags(512),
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
