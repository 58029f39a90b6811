// Package settings is the agent's config: its keys, defaults and checks.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/endpoint"
	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
)

// defaultHTTP is where metrics are served if the config is silent and the port is free.
const defaultHTTP = "127.0.0.1:9701"

const (
	minMemory    = 1 << 20
	minOpenFiles = 4
	// maxLabelBytes keeps a chunk's origin small beside its data.
	maxLabelBytes = 8 << 10
)

// Config is agent.yaml.
type Config struct {
	Kafka    Kafka             `yaml:"kafka"`
	StateDir string            `yaml:"state_dir"`
	HTTP     *string           `yaml:"http"`
	Host     string            `yaml:"host"`
	Labels   map[string]string `yaml:"labels"`
	Limits   Limits            `yaml:"limits"`
	Sources  []Source          `yaml:"sources"`
	// Notifications take inotify watches, which other programs on the host may need more.
	Notifications bool `yaml:"notifications"`
}

// Kafka says where chunks go.
type Kafka struct {
	kafkaclient.Connection `yaml:",inline"`
	Topic                  string `yaml:"topic"`
	Compression            string `yaml:"compression"`
}

// Limits are what the agent may take from its host.
type Limits struct {
	Memory    config.Size `yaml:"memory"`
	Rate      config.Rate `yaml:"rate"`
	OpenFiles int         `yaml:"open_files"`
	Spool     config.Size `yaml:"spool"`
}

// Default is the config before any key is read.
func Default() *Config {
	return &Config{
		Notifications: true,
		Kafka:         Kafka{Topic: kafkaclient.DefaultTopic, Compression: "zstd"},
		Limits:        Limits{Memory: 16 << 20, OpenFiles: 512, Spool: 1 << 30},
	}
}

// Load reads and checks a config file.
func Load(path string) (*Config, error) {
	c := Default()
	return c, config.Load(path, c)
}

// Address is where metrics are served.
func (c *Config) Address() string {
	if c.HTTP == nil {
		return defaultHTTP
	}
	return *c.HTTP
}

// ReadsStdin says whether the config ships standard input, and so nothing else.
func (c *Config) ReadsStdin() bool { return len(c.Sources) == 1 && c.Sources[0].Stdin }

// Topics names each topic that a source ships to, once.
func (c *Config) Topics() (names []string) {
	for _, source := range c.Sources {
		if !slices.Contains(names, source.Topic) {
			names = append(names, source.Topic)
		}
	}
	return names
}

// DefaultStateDir is the same for every run by one user, and writable by that user.
func DefaultStateDir() string {
	home, err := os.UserHomeDir()
	if os.Geteuid() == 0 || err != nil {
		return "/var/lib/tailrace"
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "tailrace")
}

// Validate checks every key, and fills in the defaults that depend on the host or on other keys.
func (c *Config) Validate() error {
	var hostErr, dirErr error
	if c.Host == "" {
		c.Host, hostErr = os.Hostname()
	}
	c.StateDir, dirErr = absolute(cmp.Or(c.StateDir, DefaultStateDir()))
	errs := []error{
		config.At(hostErr, "host"),
		config.At(dirErr, "state_dir"),
		config.At(c.Kafka.validate(), "kafka"),
		config.At(c.Limits.validate(), "limits"),
		config.At(validateLabels(c.Labels), "labels"),
		config.At(c.validateSources(), "sources"),
	}
	if c.HTTP != nil {
		errs = append(errs, config.At(endpoint.Validate(*c.HTTP), "http"))
	}
	return errors.Join(errs...)
}

func (c *Config) validateSources() error {
	if len(c.Sources) == 0 {
		return errors.New("there are no sources; add for example: sources: [{name: apps, paths: [/var/log/app/*.log]}]")
	}
	var errs []error
	names := map[string]bool{}
	for i := range c.Sources {
		source := &c.Sources[i]
		errs = append(errs, config.At(source.validate(c.Kafka.Topic), i))
		if names[source.Name] {
			errs = append(errs, config.At(fmt.Errorf("two sources are named %q; give each a name of its own", source.Name), i, "name"))
		}
		if source.Stdin && len(c.Sources) > 1 {
			errs = append(errs, config.At(errors.New("- is standard input, which is shipped alone; give it a config of its own, or run: edge-agent run -c FILE -"), i, "paths"))
		}
		names[source.Name] = true
	}
	return errors.Join(append(errs, validatePorts(c.Sources))...)
}

func (k *Kafka) validate() error {
	return errors.Join(
		k.Validate(),
		config.At(kafkaclient.ValidateTopic(k.Topic), "topic"),
		config.At(oneOf("compression", &k.Compression, "zstd", "snappy", "lz4", "none"), "compression"),
	)
}

func (l *Limits) validate() error {
	var errs []error
	if l.Memory < minMemory {
		errs = append(errs, config.At(fmt.Errorf("limits.memory is %v; it must be at least 1MiB", l.Memory), "memory"))
	}
	if l.OpenFiles < minOpenFiles {
		errs = append(errs, config.At(fmt.Errorf("limits.open_files is %d; it must be at least %d", l.OpenFiles, minOpenFiles), "open_files"))
	}
	return errors.Join(errs...)
}

func validateLabels(labels map[string]string) error {
	size := 0
	for name, value := range labels {
		if name == "" {
			return errors.New("a label has no name; name it or remove it")
		}
		size += len(name) + len(value)
	}
	if size > maxLabelBytes {
		return fmt.Errorf("the labels take %d bytes and go into every document; keep them under %d", size, maxLabelBytes)
	}
	return nil
}

// oneOf accepts any letter case, and leaves value in lower case.
func oneOf(kind string, value *string, valid ...string) error {
	*value = strings.ToLower(*value)
	if !slices.Contains(valid, *value) {
		return config.Unknown(kind, *value, valid)
	}
	return nil
}

func notNegative(d time.Duration) error {
	if d < 0 {
		return fmt.Errorf("%v is negative; write a duration such as 30s or 48h", d)
	}
	return nil
}
