package pipeline

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// Options is what rules need from outside themselves. Its zero value admits every index.
type Options struct {
	// Dir is where the relative paths of tables start.
	Dir string
	Log *zap.Logger
	// Admission bounds the indices that values and dates may name.
	Admission route.Admission
	// IgnoreRetention files each event by its own time, however old, as a replay with a prefix does.
	IgnoreRetention bool
}

// Set is the rules: all of a config's pipelines, compiled. It is safe for concurrent use.
type Set struct {
	pipelines []*pipeline // The last matches every stream.
	text      []byte
	schema    route.Schema
}

// Compile compiles a config's pipelines under this release's built-in rules. Each error carries its place in the list.
func Compile(configs []Config, o Options) (*Set, error) {
	configs = slices.Clone(configs)
	for i := range configs {
		steps, err := step.ReadPatternFiles(configs[i].Steps, o.Dir)
		if err != nil {
			return nil, config.At(err, i, "steps")
		}
		configs[i].Steps = steps
	}
	// Going through the stored form ensures that Restore gives these very rules.
	text, err := builtins.encode(configs)
	if err != nil {
		return nil, err
	}
	return Restore(text, o)
}

// Restore compiles what Text gave, in this or an earlier release. The rules keep their text and their hash.
// It refuses those of a later version of the built-in rules, since it would give other documents for them.
func Restore(text []byte, o Options) (*Set, error) {
	configs, err := builtins.decode(text)
	if err != nil {
		return nil, err
	}
	if o.Log == nil {
		o.Log = zap.NewNop()
	}
	s := &Set{text: text, schema: route.Schema{Rules: hash(text), Fields: map[string]string{}}}
	if err := s.compile(configs, o); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Set) compile(configs []Config, o Options) error {
	var errs []error
	configured := len(configs)
	last := slices.IndexFunc(configs, func(c Config) bool { return c.Match.IsZero() })
	switch {
	case last < 0:
		configs = append(configs, Config{})
	case last < len(configs)-1:
		errs = append(errs, config.At(errors.New("this pipeline matches every stream, so those after it would get none; give it a match, or move it to the end"), last))
	}
	var prefixes []string
	var earlier []Match
	for i := range configs {
		p, err := compile(&configs[i], o)
		if err != nil {
			errs = append(errs, config.At(err, i))
			continue
		}
		if i < configured {
			p.number = i + 1
		}
		p.place = i
		text, _ := json.Marshal([]any{earlier, configs[i]}) // The configs were decoded from JSON.
		p.digest = hash(text)
		earlier = append(earlier, configs[i].Match)
		s.pipelines = append(s.pipelines, p)
		prefixes = append(prefixes, p.router.Prefixes()...)
		s.schema.Names = append(s.schema.Names, p.router.Names()...)
		for name, kind := range p.fields.Types {
			s.schema.Fields[name] = step.Widen(s.schema.Fields[name], kind)
		}
	}
	s.schema.Typing = typing(s.pipelines)
	for _, p := range s.pipelines {
		p.fields.AvoidClashes(s.schema.Fields)
	}
	// A prefix that begins with a shorter one adds nothing, and sorting puts it after that one.
	slices.Sort(prefixes)
	for _, prefix := range prefixes {
		if kept := s.schema.Prefixes; len(kept) == 0 || !strings.HasPrefix(prefix, kept[len(kept)-1]) {
			s.schema.Prefixes = append(s.schema.Prefixes, prefix)
		}
	}
	return errors.Join(errs...)
}

func (s *Set) pipelineFor(o *chunkpb.Origin) *pipeline {
	return s.pipelines[slices.IndexFunc(s.pipelines, func(p *pipeline) bool { return p.match.matches(o) })]
}

// AsHashed gives the same config under the earlier version of the built-in rules in which it had that hash.
// If it never had, the result is s itself.
func (s *Set) AsHashed(wanted string, o Options) (*Set, error) {
	configs, err := builtins.decode(s.text)
	if err != nil {
		return nil, err
	}
	for migrations := range builtins {
		if text, err := builtins[:migrations].encode(configs); err == nil && hash(text) == wanted {
			return Restore(text, o)
		}
	}
	return s, nil
}

// Text is the rules in a form that Restore takes, in this and every later release.
func (s *Set) Text() []byte { return s.text }

// Schema describes the documents, and has the hash of Text.
func (s *Set) Schema() *route.Schema { return &s.schema }

// Redacts says whether any pipeline removes secrets.
func (s *Set) Redacts() bool {
	return slices.ContainsFunc(s.pipelines, func(p *pipeline) bool { return p.steps.Redacts() })
}
