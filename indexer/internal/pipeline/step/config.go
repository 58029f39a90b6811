package step

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.uber.org/zap"
	"go.yaml.in/yaml/v4"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/condition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step/table"
)

// Config is one step: a condition, perhaps, and exactly one of the other keys.
type Config struct {
	If *condition.Config `yaml:"if" json:"if,omitempty"`

	Auto      *Auto      `yaml:"auto" json:"auto,omitempty"`
	Layout    *Layout    `yaml:"layout" json:"layout,omitempty"`
	Regex     *Regex     `yaml:"regex" json:"regex,omitempty"`
	Grok      *Grok      `yaml:"grok" json:"grok,omitempty"`
	JSON      *JSON      `yaml:"json" json:"json,omitempty"`
	Logfmt    *Logfmt    `yaml:"logfmt" json:"logfmt,omitempty"`
	Syslog    *Syslog    `yaml:"syslog" json:"syslog,omitempty"`
	CSV       *CSV       `yaml:"csv" json:"csv,omitempty"`
	Preset    Preset     `yaml:"preset" json:"preset,omitempty"`
	Timestamp *Timestamp `yaml:"timestamp" json:"timestamp,omitempty"`
	Level     *Level     `yaml:"level" json:"level,omitempty"`
	Set       Set        `yaml:"set" json:"set,omitempty"`
	Rename    Rename     `yaml:"rename" json:"rename,omitempty"`
	Remove    Remove     `yaml:"remove" json:"remove,omitempty"`
	Convert   Convert    `yaml:"convert" json:"convert,omitempty"`
	Lowercase Lowercase  `yaml:"lowercase" json:"lowercase,omitempty"`
	Drop      *Drop      `yaml:"drop" json:"drop,omitempty"`
	GeoIP     *GeoIP     `yaml:"geoip" json:"geoip,omitempty"`
	UserAgent *UserAgent `yaml:"user_agent" json:"user_agent,omitempty"`
	Lookup    *Lookup    `yaml:"lookup" json:"lookup,omitempty"`
	Redact    *Redact    `yaml:"redact" json:"redact,omitempty"`
}

// Shorthand implements config.Shorthand.
func (*Config) Shorthand() string { return "preset" }

// Env is what steps need from outside the rules.
type Env struct {
	// Dir is where relative paths start.
	Dir string
	Log *zap.Logger
}

func openTable[C, V any](env Env, path string, format table.Format[C], derive func(*C) (*V, error)) (*table.Table[C, V], error) {
	if path == "" {
		return nil, errors.New("name the file to read")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(env.Dir, path)
	}
	return table.Open(path, format, derive, env.Log)
}

// spec is the config of one kind of step.
type spec interface {
	// compile may give no action, if the step has added its work in another way.
	compile(*builder) (action, error)
}

// UnmarshalYAML takes a key with no value for a step with its defaults.
func (c *Config) UnmarshalYAML(node *yaml.Node) error {
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[1].Tag == "!!null" && pair[0].Value != "preset" && pair[0].Value != "remove" && pair[0].Value != "lowercase" {
			*pair[1] = yaml.Node{Kind: yaml.MappingNode, Line: pair[0].Line, Column: pair[0].Column}
		}
	}
	type plain Config
	return node.Decode((*plain)(c))
}

// only gives the one step that the config holds, and its key.
func (c *Config) only() (kind string, only spec, err error) {
	var all, given []string
	for field, value := range reflect.ValueOf(*c).Fields() {
		if s, isStep := reflect.TypeAssert[spec](value); isStep {
			all = append(all, field.Tag.Get("yaml"))
			if !value.IsZero() {
				given = append(given, field.Tag.Get("yaml"))
				only = s
			}
		}
	}
	switch len(given) {
	case 0:
		return "", nil, fmt.Errorf("this step does nothing; give it one of: %s", strings.Join(all, ", "))
	case 1:
		return given[0], only, nil
	}
	return "", nil, fmt.Errorf("%s are in one step, which leaves their order open; start each with a dash of its own", strings.Join(given, " and "))
}
