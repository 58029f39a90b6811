package step

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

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
	KV        *KV        `yaml:"kv" json:"kv,omitempty"`
	Syslog    *Syslog    `yaml:"syslog" json:"syslog,omitempty"`
	CSV       *CSV       `yaml:"csv" json:"csv,omitempty"`
	Preset    Preset     `yaml:"preset" json:"preset,omitempty"`
	Timestamp *Timestamp `yaml:"timestamp" json:"timestamp,omitempty"`
	Level     *Level     `yaml:"level" json:"level,omitempty"`
	Set       Set        `yaml:"set" json:"set,omitempty"`
	Append    Append     `yaml:"append" json:"append,omitempty"`
	Rename    Rename     `yaml:"rename" json:"rename,omitempty"`
	Remove    Remove     `yaml:"remove" json:"remove,omitempty"`
	Convert   Convert    `yaml:"convert" json:"convert,omitempty"`
	Lowercase Lowercase  `yaml:"lowercase" json:"lowercase,omitempty"`
	Uppercase Uppercase  `yaml:"uppercase" json:"uppercase,omitempty"`
	URLDecode URLDecode  `yaml:"urldecode" json:"urldecode,omitempty"`
	Replace   *Replace   `yaml:"replace" json:"replace,omitempty"`
	Drop      *Drop      `yaml:"drop" json:"drop,omitempty"`
	GeoIP     *GeoIP     `yaml:"geoip" json:"geoip,omitempty"`
	UserAgent *UserAgent `yaml:"user_agent" json:"user_agent,omitempty"`
	Lookup    *Lookup    `yaml:"lookup" json:"lookup,omitempty"`
	Redact    *Redact    `yaml:"redact" json:"redact,omitempty"`

	Steps Group `yaml:"steps" json:"steps,omitempty"`
	// Else runs in the place of Steps if the condition does not hold.
	Else []Config `yaml:"else" json:"else,omitempty"`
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

// kinds has, for each key that names a step, the type of its config.
var kinds = sync.OnceValue(func() map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for field := range reflect.TypeFor[Config]().Fields() {
		if field.Type.Implements(reflect.TypeFor[spec]()) {
			types[field.Tag.Get("yaml")] = field.Type
		}
	}
	return types
})

// takesKeys says whether the key's value is a mapping, which may be empty.
func takesKeys(key string) bool {
	t := kinds()[key]
	return key == "if" || (t != nil && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Map))
}

// UnmarshalYAML takes a step's name alone, or with no value, for that step with its defaults.
func (c *Config) UnmarshalYAML(node *yaml.Node) error {
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		bare := key.Value == "preset" && presets[value.Value] == nil && takesKeys(value.Value)
		if bare {
			key.Value = value.Value
		}
		if bare || (value.Tag == "!!null" && takesKeys(key.Value)) {
			*value = yaml.Node{Kind: yaml.MappingNode, Line: key.Line, Column: key.Column}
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
	switch {
	case c.Else != nil && (c.If == nil || c.Steps == nil):
		return "", nil, errors.New("else needs if and steps beside it, as in {if: …, steps: […], else: […]}")
	case c.Preset != "" && presets[string(c.Preset)] == nil:
		return "", nil, c.unknown(string(c.Preset))
	}
	switch len(given) {
	case 0:
		return "", nil, fmt.Errorf("this step does nothing; give it one of: %s", strings.Join(all, ", "))
	case 1:
		return given[0], only, nil
	}
	return "", nil, fmt.Errorf("%s are in one step, which leaves their order open; start each with a dash of its own", strings.Join(given, " and "))
}

// Files gives the paths of the tables and patterns that the step reads, for the caller to change.
func (c *Config) Files() (paths []*string) {
	if c.Lookup != nil {
		paths = append(paths, &c.Lookup.File)
	}
	if c.GeoIP != nil {
		paths = append(paths, &c.GeoIP.File)
	}
	if c.Grok != nil {
		for i := range c.Grok.PatternsDir {
			paths = append(paths, &c.Grok.PatternsDir[i])
		}
	}
	return paths
}
