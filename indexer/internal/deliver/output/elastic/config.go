package elastic

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// Config is the elasticsearch section.
type Config struct {
	URLs []string `yaml:"urls"`
	// CloudID names a deployment of Elastic Cloud, in place of URLs.
	CloudID     string `yaml:"cloud_id"`
	Credentials `yaml:",inline"`
	Trust       `yaml:",inline"`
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
	errs := []error{c.validateURLs(), c.validateCredentials(), c.validateTrust(), config.At(c.Bulk.validate(), "bulk")}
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
	urls, err := c.addresses()
	if err != nil {
		return err
	}
	var errs []error
	for i, raw := range urls {
		u, err := url.Parse(raw)
		switch {
		case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "":
			errs = append(errs, config.At(fmt.Errorf("URL %d is not of the form http://HOST:PORT or https://HOST:PORT", i+1), "urls", i))
		case u.User != nil && c.Credentials != (Credentials{}):
			errs = append(errs, config.At(fmt.Errorf("URL %d holds a user name, and other credentials are set too; keep one", i+1), "urls", i))
		case u.Scheme == "http" && c.Trust != (Trust{}):
			errs = append(errs, config.At(fmt.Errorf("URL %d is not encrypted, though an authority to trust is set; begin it with https://", i+1), "urls", i))
		}
	}
	return errors.Join(errs...)
}

// addresses gives the URLs, or the one that the Cloud ID stands for.
func (c *Config) addresses() ([]string, error) {
	switch {
	case c.CloudID == "" && len(c.URLs) == 0:
		return nil, errors.New("elasticsearch.urls is missing; list at least one, such as http://127.0.0.1:9200")
	case c.CloudID == "":
		return c.URLs, nil
	case len(c.URLs) > 0:
		return nil, config.At(errors.New("urls and cloud_id exclude each other; keep one"), "cloud_id")
	}
	encoded := strings.TrimSpace(c.CloudID[strings.LastIndexByte(c.CloudID, ':')+1:])
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	m := cloudID.FindStringSubmatch(string(decoded))
	if err != nil || m == nil {
		return nil, config.At(errors.New("cloud_id is not of the form NAME:BASE64; copy all of it from the deployment's page"), "cloud_id")
	}
	return []string{"https://" + m[3] + "." + m[1] + cmp.Or(m[4], m[2])}, nil
}

// cloudID is a domain, then the id of Elasticsearch, each perhaps with a port, then other products' ids.
var cloudID = regexp.MustCompile(`^([\w.-]+)(:\d+)?\$([\w-]+)(:\d+)?(?:\$|$)`)
