package elastic

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/bulk"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Config is the elasticsearch section.
type Config struct {
	client.Connection `yaml:",inline"`
	// Compression of requests is none or gzip.
	Compression string      `yaml:"compression"`
	Bulk        bulk.Config `yaml:"bulk"`
	Shards      int         `yaml:"shards"`
	// Replicas, when not set, is one where the cluster has a node for it.
	Replicas *int `yaml:"replicas"`
	// LifecyclePolicy names an existing ILM or ISM policy.
	LifecyclePolicy string `yaml:"lifecycle_policy"`
	StateIndex      string `yaml:"state_index"`
}

// DefaultConfig lacks only the URLs.
func DefaultConfig() Config {
	return Config{
		Compression: "none",
		Bulk:        bulk.DefaultConfig(),
		Shards:      1,
		StateIndex:  "tailrace_state",
	}
}

var stateIndexName = regexp.MustCompile(`^\.?[a-z0-9][a-z0-9._-]{0,199}$`)

// Validate checks the keys and the files that they name, without connecting.
func (c *Config) Validate() error {
	errs := []error{c.Connection.Validate(), config.At(validateBulk(c.Bulk), "bulk")}
	if c.Compression != "none" && c.Compression != "gzip" {
		errs = append(errs, config.At(config.Unknown("compression", c.Compression, []string{"none", "gzip"}), "compression"))
	}
	return errors.Join(append(errs,
		require(c.Shards >= 1 && c.Shards <= 1024, "shards", "from 1 to 1024"),
		require(c.Replicas == nil || *c.Replicas >= 0, "replicas", "0 or more"),
		require(stateIndexName.MatchString(c.StateIndex), "state_index", "an index name of lower-case letters, digits, dots, - and _"),
	)...)
}

func validateBulk(b bulk.Config) error {
	return errors.Join(
		require(b.MaxBytes >= 1<<10 && b.MaxBytes <= 100<<20, "max_bytes", "from 1KiB to 100MiB"),
		require(b.MaxInFlight >= 1 && b.MaxInFlight <= 256, "max_in_flight", "from 1 to 256"),
		require(b.Flush >= 0 && b.Flush <= 10*time.Second, "flush", "from 0s to 10s"),
	)
}

func require(holds bool, key, valid string) error {
	if holds {
		return nil
	}
	return config.At(fmt.Errorf("%s must be %s", key, valid), key)
}
