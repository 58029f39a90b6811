package pipeline

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Options is what rules need from outside themselves. Its zero value admits every index.
type Options struct {
	// Dir is where the relative paths of tables start.
	Dir string
	Log *zap.Logger
	// Admission bounds the indices that values and dates may name.
	Admission route.Admission
}

// Set is compiled rules. It is safe for concurrent use.
type Set struct {
	pipelines  []*pipeline // the last matches every stream
	configured int         // how many of them the config holds
	text       []byte
	schema     route.Schema
}

// stored is the form in which rules are hashed and kept.
type stored struct {
	Version   int      `json:"version"`
	Pipelines []Config `json:"pipelines"`
}

const storedVersion = 1

// Compile reports faults at their places in the list, for config.At.
func Compile(configs []Config, o Options) (*Set, error) {
	// Going through the stored form ensures that Restore gives these very rules.
	text, err := json.Marshal(stored{storedVersion, append([]Config{}, configs...)})
	if err != nil {
		return nil, err
	}
	return Restore(text, o)
}

// Restore compiles what Text gave.
func Restore(text []byte, o Options) (*Set, error) {
	var rules stored
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&rules); err != nil || rules.Version != storedVersion {
		return nil, errors.Join(errors.New("the rules are damaged, or of a later release"), err)
	}
	if o.Log == nil {
		o.Log = zap.NewNop()
	}
	digest := sha256.Sum256(text)
	s := &Set{configured: len(rules.Pipelines), text: text, schema: route.Schema{Rules: hex.EncodeToString(digest[:8]), Fields: map[string]string{}}}
	if err := s.compile(rules.Pipelines, o); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Set) compile(configs []Config, o Options) error {
	var errs []error
	switch last := slices.IndexFunc(configs, func(c Config) bool { return c.Match.IsZero() }); {
	case last < 0:
		configs = append(configs, Config{})
	case last < len(configs)-1:
		errs = append(errs, config.At(errors.New("this pipeline matches every stream, so those after it would get none; give it a match, or move it to the end"), last))
	}
	var prefixes []string
	for i := range configs {
		p, err := compile(&configs[i], o)
		if err != nil {
			errs = append(errs, config.At(err, i))
			continue
		}
		s.pipelines, prefixes = append(s.pipelines, p), append(prefixes, p.router.Prefixes()...)
		s.schema.Names = append(s.schema.Names, p.router.Names()...)
		for name, kind := range p.fields.Types {
			s.schema.Fields[name] = step.Widen(s.schema.Fields[name], kind)
		}
	}
	slices.Sort(prefixes)
	for _, prefix := range prefixes {
		if kept := s.schema.Prefixes; len(kept) == 0 || !strings.HasPrefix(prefix, kept[len(kept)-1]) {
			s.schema.Prefixes = append(s.schema.Prefixes, prefix)
		}
	}
	return errors.Join(errs...)
}

// Text is the rules in a form that Restore takes, in this and every later release.
func (s *Set) Text() []byte { return s.text }

// Schema describes the documents, and has the hash of Text.
func (s *Set) Schema() *route.Schema { return &s.schema }

// Redacts says whether any pipeline removes secrets.
func (s *Set) Redacts() bool {
	return slices.ContainsFunc(s.pipelines, func(p *pipeline) bool { return p.steps.Redacts() })
}
