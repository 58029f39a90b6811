// Package servers fetches and runs a real Apache Kafka, real search engines and SeaweedFS
// on loopback, without Docker. They outlive the process that starts them.
package servers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sync/errgroup"
)

// These lie between the ports of a set and those of its spare brokers, and of its secured twin.
const (
	sparePorts   = 400
	securedPorts = 500
)

// Set is a Kafka cluster and its engines. Sets whose Ports are 1000 apart share only their downloads.
type Set struct {
	Ports  int    `default:"9000" env:"PORTS" help:"Kafka listens on this plus 92, the engines on this plus 200 to 203, and S3 on this plus 330."`
	Engine string `default:"elasticsearch" env:"ENGINE" enum:"elasticsearch,elasticsearch9,opensearch,opensearch2" help:"One of ${enum}."`
	// Brokers is 1 or 3. Three keep three replicas of each topic, and need two of them for a write.
	Brokers int `default:"1" env:"BROKERS" enum:"1,3" help:"How many Kafka brokers: 1 or 3."`
	// BrokerSettings are lines of server.properties, which win over the usual ones.
	BrokerSettings string `kong:"-"`
	// Sustained trades a slower start for the JVM's full speed, and a larger heap.
	Sustained bool `env:"SUSTAINED" help:"Tune the JVMs for long loads, not for a quick start."`

	overrides overrides
}

// overrides are what a Secured set gives its servers in place of the usual.
type overrides struct {
	brokerFlags    []string
	engineSettings string
	engineFiles    map[string]string
}

// FromEnvironment gives the set that `make up` starts under the same variables.
func FromEnvironment() Set {
	set := Set{Ports: 9000, Engine: Elasticsearch}
	if ports, err := strconv.Atoi(os.Getenv("PORTS")); err == nil {
		set.Ports = ports
	}
	if brokers, err := strconv.Atoi(os.Getenv("BROKERS")); err == nil {
		set.Brokers = brokers
	}
	if engine := os.Getenv("ENGINE"); engine != "" {
		set.Engine = engine
	}
	return set
}

// Dir holds the set's data and logs.
func (s Set) Dir() string { return filepath.Join(cacheDir(), "servers", strconv.Itoa(s.Ports)) }

// Up starts the brokers, the engine and the S3 server, unless they run already, and waits until they answer.
func (s Set) Up(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.StartBrokers(ctx) })
	group.Go(func() error { return s.Search().Start(ctx) })
	group.Go(func() error { return s.S3().Start(ctx) })
	return group.Wait()
}

func startAll(ctx context.Context, servers ...*Server) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, server := range servers {
		group.Go(func() error { return server.Start(ctx) })
	}
	return group.Wait()
}

// Spare is three further brokers beside the set, for tests that kill them or need other settings.
// It has no engine of its own.
func (s Set) Spare() Set { return Set{Ports: s.Ports + sparePorts, Brokers: mostBrokers} }

// Turn is an address that a test listens on while the servers are its alone, to keep others waiting.
func (s Set) Turn() string { return s.address(99) }

// Down stops the set's servers, also the spare and the secured ones, and deletes their data.
func (s Set) Down() error { return errors.Join(s.Delete(), s.Spare().Delete(), s.Secured().Down()) }

// Delete is Down for this set alone.
func (s Set) Delete() error {
	err := s.S3().Kill()
	for name := range releases {
		err = errors.Join(err, s.engine(name).Kill())
	}
	for id := range int32(mostBrokers) {
		err = errors.Join(err, s.Broker(id+1).Kill())
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(s.Dir())
}

func (s Set) address(offset int) string { return fmt.Sprintf("127.0.0.1:%d", s.Ports+offset) }

func (s Set) jvmFlags(heapMiB int) []string {
	flags := []string{"-XX:+UseParallelGC", "-XX:+ExitOnOutOfMemoryError", "-XX:-UsePerfData"}
	if s.Sustained {
		heapMiB *= 2
	} else {
		flags = append(flags, "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=128m")
	}
	return append(flags, fmt.Sprintf("-Xms%dm", heapMiB), fmt.Sprintf("-Xmx%dm", heapMiB))
}

// cacheDir is outside root's home for root, because the engines refuse to run
// as root and the user they run as cannot enter it.
func cacheDir() string {
	if dir := os.Getenv("TAILRACE_CACHE"); dir != "" {
		return dir
	}
	if os.Geteuid() == 0 {
		return "/var/cache/tailrace-dev"
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		dir = os.TempDir()
	}
	return filepath.Join(dir, "tailrace-dev")
}
