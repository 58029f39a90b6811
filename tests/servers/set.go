// Package servers fetches and runs a real Apache Kafka and real search engines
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

// The engines that a set can run.
const (
	Elasticsearch = "elasticsearch"
	OpenSearch    = "opensearch"
)

// Set is one broker and its engines. Sets whose Ports are 1000 apart share only their downloads.
type Set struct {
	Ports  int    `default:"9000" env:"PORTS" help:"Kafka listens on this plus 92, Elasticsearch plus 200, OpenSearch plus 201."`
	Engine string `default:"elasticsearch" env:"ENGINE" enum:"elasticsearch,opensearch" help:"elasticsearch or opensearch."`
	// Sustained trades a slower start for the JVM's full speed, and a larger heap.
	Sustained bool `env:"SUSTAINED" help:"Tune the JVMs for long loads, not for a quick start."`

	overrides overrides
}

// overrides are what a Secured set adds to the servers' settings.
type overrides struct {
	kafka, elasticsearch string
	engineFiles          map[string]string
}

// FromEnvironment gives the set that `make up` starts under the same variables.
func FromEnvironment() Set {
	set := Set{Ports: 9000, Engine: Elasticsearch}
	if ports, err := strconv.Atoi(os.Getenv("PORTS")); err == nil {
		set.Ports = ports
	}
	if engine := os.Getenv("ENGINE"); engine != "" {
		set.Engine = engine
	}
	return set
}

// Dir holds the set's data and logs.
func (s Set) Dir() string { return filepath.Join(cacheDir(), "servers", strconv.Itoa(s.Ports)) }

// Up starts the broker and the engine, unless they run already, and waits until they answer.
func (s Set) Up(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, server := range []*Server{s.Kafka(), s.Search()} {
		group.Go(func() error { return server.Start(ctx) })
	}
	return group.Wait()
}

// Down stops the broker and every engine, and deletes their data.
func (s Set) Down() error { return errors.Join(s.stop(), s.Secured().Down()) }

func (s Set) stop() error {
	if err := errors.Join(s.Kafka().Kill(), s.elasticsearch().Kill(), s.openSearch().Kill()); err != nil {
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
