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

	Kubernetes KubernetesMatch `yaml:"kubernetes" json:"kubernetes,omitzero"`
}

// Shorthand implements config.Shorthand.
func (*Match) Shorthand() string { return "source" }

// Hint implements config.Hinter.
func (*Match) Hint(key string) string {
	key = strings.TrimPrefix(key, "kubernetes.")
	if key == "namespace" || key == "container" || key == "labels" {
		return "write it as in match: {kubernetes: {" + key + ": …}}"
	}
	return ""
}

// IsZero says whether it matches every stream.
func (m Match) IsZero() bool {
	return len(m.Source)+len(m.Host)+len(m.Path)+len(m.Labels)+len(m.Topic) == 0 && m.Kubernetes.IsZero()
}

func (m Match) validate() error {
	errs := []error{validateGlobs(m.Source, "source"), validateGlobs(m.Host, "host"), validateGlobs(m.Path, "path"), validateGlobs(m.Topic, "topic")}
	return errors.Join(append(errs, validateLabelGlobs(m.Labels), config.At(m.Kubernetes.validate(), "kubernetes"))...)
}

func validateLabelGlobs(labels map[string][]string) error {
	var errs []error
	for name, globs := range labels {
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
	return glob.Extended.Selects(m.Source, o.Source) && glob.Extended.Selects(m.Host, o.Host) && m.matchesPath(o.Path) &&
		hasLabels(o.Labels, m.Labels, func(name, wanted string) bool { return name == wanted }) && m.Kubernetes.matches(o)
}

func hasLabels(labels []*chunkpb.Label, wanted map[string][]string, isCalled func(name, wanted string) bool) bool {
	for name, globs := range wanted {
		if !slices.ContainsFunc(labels, func(l *chunkpb.Label) bool { return isCalled(l.Name, name) && glob.Extended.Selects(globs, l.Value) }) {
			return false
		}
	}
	return true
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
	return errors.Join(
		mistakenGlobs(map[string][]string{"source": m.Source, "host": m.Host, "path": m.Path, "topic": m.Topic}),
		config.At(mistakenGlobs(map[string][]string{"namespace": m.Kubernetes.Namespace, "container": m.Kubernetes.Container}), "kubernetes"),
	)
}

func mistakenGlobs(byKey map[string][]string) error {
	var errs []error
	for key, globs := range byKey {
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
