package elastic

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"time"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// Config is the elasticsearch section.
type Config struct {
	URLs        []string `yaml:"urls"`
	Credentials `yaml:",inline"`
	// CAFile holds the authorities to trust, in place of the host's.
	CAFile string `yaml:"ca_file"`
	// Compression of requests is none or gzip.
	Compression string `yaml:"compression"`
	Bulk        Bulk   `yaml:"bulk"`
	Shards      int    `yaml:"shards"`
	// Replicas, when not set, is one where the cluster has a node for it.
	Replicas *int `yaml:"replicas"`
	// LifecyclePolicy names an existing ILM or ISM policy.
	LifecyclePolicy string `yaml:"lifecycle_policy"`
	StateIndex      string `yaml:"state_index"`
}

// Bulk holds the ceilings below which requests adapt.
type Bulk struct {
	MaxBytes    config.Size   `yaml:"max_bytes"`
	MaxInFlight int           `yaml:"max_in_flight"`
	Flush       time.Duration `yaml:"flush"`
}

// DefaultConfig lacks only the URLs.
func DefaultConfig() Config {
	return Config{
		Compression: "none",
		Bulk:        Bulk{MaxBytes: 5 << 20, MaxInFlight: 4, Flush: 200 * time.Millisecond},
		Shards:      1,
		StateIndex:  "tailrace_state",
	}
}

var stateIndexName = regexp.MustCompile(`^\.?[a-z0-9][a-z0-9._-]{0,199}$`)

// Validate checks the keys and the files that they name, without connecting.
func (c *Config) Validate() error {
	errs := []error{c.validateURLs(), c.validateCredentials(), config.At(c.Bulk.validate(), "bulk")}
	if _, err := readAuthorities(c.CAFile); err != nil {
		errs = append(errs, config.At(err, "ca_file"))
	}
	if c.Compression != "none" && c.Compression != "gzip" {
		errs = append(errs, config.At(config.Unknown("compression", c.Compression, []string{"none", "gzip"}), "compression"))
	}
	return errors.Join(append(errs,
		require(c.Shards >= 1 && c.Shards <= 1024, "shards", "from 1 to 1024"),
		require(c.Replicas == nil || *c.Replicas >= 0, "replicas", "0 or more"),
		require(stateIndexName.MatchString(c.StateIndex), "state_index", "an index name of lower-case letters, digits, dots, - and _"),
	)...)
}

func (b *Bulk) validate() error {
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

// validateURLs never repeats a URL, since it may hold a password.
func (c *Config) validateURLs() error {
	if len(c.URLs) == 0 {
		return errors.New("elasticsearch.urls is missing; list at least one, such as http://127.0.0.1:9200")
	}
	var errs []error
	for i, raw := range c.URLs {
		u, err := url.Parse(raw)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" {
			errs = append(errs, config.At(fmt.Errorf("URL %d is not of the form http://HOST:PORT or https://HOST:PORT", i+1), "urls", i))
		} else if u.User != nil && c.Credentials != (Credentials{}) {
			errs = append(errs, config.At(fmt.Errorf("URL %d holds a user name, and other credentials are set too; keep one", i+1), "urls", i))
		}
	}
	return errors.Join(errs...)
}
