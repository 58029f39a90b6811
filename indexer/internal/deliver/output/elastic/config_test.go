package elastic

import (
	"fmt"
	"strings"
	"testing"
)

func TestABadConfigIsRefusedWithoutItsSecrets(t *testing.T) {
	for want, spoil := range map[string]func(*Config){
		"urls is missing":            func(c *Config) { c.URLs = nil },
		"URL 1 is not of the form":   func(c *Config) { c.URLs[0] = "me:hunter2@host:9200" },
		"keep one":                   func(c *Config) { c.URLs[0], c.APIKey = "https://me:hunter2@host", "hunter2" },
		"urls and cloud_id exclude":  func(c *Config) { c.CloudID = "x" },
		"cloud_id is not of":         func(c *Config) { c.URLs, c.CloudID = nil, "prod:"+encoded("no dollar") },
		"needs a username":           func(c *Config) { c.Password = "hunter2" },
		"needs password":             func(c *Config) { c.Username = "me" },
		"password and api_key":       func(c *Config) { c.Password, c.APIKey = "hunter2", "hunter2" },
		"cannot read the secret":     func(c *Config) { c.APIKeyFile = t.TempDir() },
		"holds no certificate":       func(c *Config) { c.CAFile = "config_test.go" },
		"64 hex digits":              func(c *Config) { c.CAFingerprint = "ab:cd" },
		"begin it with https://":     func(c *Config) { c.URLs[0], c.CAFingerprint = "http://host", strings.Repeat("a", 64) },
		`did you mean "gzip"`:        func(c *Config) { c.Compression = "gz1p" },
		"max_in_flight must be from": func(c *Config) { c.Bulk.MaxInFlight = 0 },
		"state_index must be":        func(c *Config) { c.StateIndex = "State*" },
	} {
		cfg := DefaultConfig()
		cfg.URLs = []string{"https://host:9200"}
		spoil(&cfg)
		if got := fmt.Sprint(cfg.Validate()); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("want %q, and got: %s", want, got)
		}
	}
}
