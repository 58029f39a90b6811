package pipeline

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tailrace-logs/tailrace/indexer/internal/glob"
	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// Match picks streams. Each key that is given must match one of its globs.
type Match struct {
	Source []string            `yaml:"source" json:"source,omitempty"`
	Host   []string            `yaml:"host" json:"host,omitempty"`
	Path   []string            `yaml:"path" json:"path,omitempty"`
	Labels map[string][]string `yaml:"labels" json:"labels,omitempty"`
	Topic  []string            `yaml:"topic" json:"topic,omitempty"`
}

// Shorthand implements config.Shorthand.
func (*Match) Shorthand() string { return "source" }

// IsZero says whether it matches every stream.
func (m Match) IsZero() bool {
	return len(m.Source)+len(m.Host)+len(m.Path)+len(m.Labels)+len(m.Topic) == 0
}

func (m Match) validate() error {
	errs := []error{validateGlobs(m.Source, "source"), validateGlobs(m.Host, "host"), validateGlobs(m.Path, "path"), validateGlobs(m.Topic, "topic")}
	for name, globs := range m.Labels {
		errs = append(errs, validateGlobs(globs, "labels", name))
	}
	return errors.Join(errs...)
}

func validateGlobs(globs []string, at ...any) error {
	for _, pattern := range globs {
		if !glob.Extended.Valid(pattern) {
			return config.At(fmt.Errorf("%q is not a valid glob; close each [ and {", pattern), at...)
		}
	}
	return nil
}

// TakesTopic says whether streams from a Kafka topic may match.
func (m Match) TakesTopic(topic string) bool { return glob.Extended.Selects(m.Topic, topic) }

// OnTopic gives the rules to Bind a topic's streams with. An origin does not name its topic, so only the reader of a chunk knows it.
func (s *Set) OnTopic(topic string) *Set {
	other := func(p *pipeline) bool { return !p.match.TakesTopic(topic) }
	if !slices.ContainsFunc(s.pipelines, other) {
		return s
	}
	narrowed := *s
	narrowed.pipelines = slices.DeleteFunc(slices.Clone(s.pipelines), other)
	return &narrowed
}

// matches leaves the topic to OnTopic.
func (m Match) matches(o *chunkpb.Origin) bool {
	for name, globs := range m.Labels {
		if !slices.ContainsFunc(o.Labels, func(l *chunkpb.Label) bool { return l.Name == name && glob.Extended.Selects(globs, l.Value) }) {
			return false
		}
	}
	return glob.Extended.Selects(m.Source, o.Source) && glob.Extended.Selects(m.Host, o.Host) && m.matchesPath(o.Path)
}

// matchesPath heeds letter case, unlike the other keys. A glob that is not absolute need only match the path's end.
func (m Match) matchesPath(file string) bool {
	return len(m.Path) == 0 || slices.ContainsFunc(m.Path, func(pattern string) bool {
		if !strings.HasPrefix(pattern, "/") {
			pattern = path.Join("**", pattern)
		}
		return doublestar.MatchUnvalidated(pattern, file)
	})
}

// listInText finds a comma outside a glob's braces.
var listInText = regexp.MustCompile(`^[^{\[]*,`)

func (m Match) mistakes() error {
	var errs []error
	for key, globs := range map[string][]string{"source": m.Source, "host": m.Host, "path": m.Path, "topic": m.Topic} {
		for _, pattern := range globs {
			if pattern == "" {
				errs = append(errs, config.At(errors.New("an empty glob matches nothing; write '*' for anything"), key))
			} else if listInText.MatchString(pattern) && key != "path" {
				errs = append(errs, config.At(fmt.Errorf("%q would be one name; write a list, as in [%[1]s]", pattern), key))
			}
		}
	}
	return errors.Join(errs...)
}
