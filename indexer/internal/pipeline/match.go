package pipeline

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// Match picks streams. Each key that is given must match one of its globs.
type Match struct {
	Source []string            `yaml:"source" json:"source,omitempty"`
	Host   []string            `yaml:"host" json:"host,omitempty"`
	Path   []string            `yaml:"path" json:"path,omitempty"`
	Labels map[string][]string `yaml:"labels" json:"labels,omitempty"`
}

// Shorthand implements config.Shorthand.
func (*Match) Shorthand() string { return "source" }

// IsZero says whether it matches every stream.
func (m Match) IsZero() bool { return len(m.Source)+len(m.Host)+len(m.Path)+len(m.Labels) == 0 }

func (m Match) validate() error {
	errs := []error{validateGlobs(m.Source, "source"), validateGlobs(m.Host, "host"), validateGlobs(m.Path, "path")}
	for name, globs := range m.Labels {
		errs = append(errs, validateGlobs(globs, "labels", name))
	}
	return errors.Join(errs...)
}

func validateGlobs(globs []string, at ...any) error {
	for _, glob := range globs {
		if !doublestar.ValidatePattern(glob) {
			return config.At(fmt.Errorf("%q is not a valid glob; close each [ and {", glob), at...)
		}
	}
	return nil
}

func (m Match) matches(o *chunkpb.Origin) bool {
	for name, globs := range m.Labels {
		if !slices.ContainsFunc(o.Labels, func(l *chunkpb.Label) bool { return l.Name == name && anyGlob(globs, l.Value) }) {
			return false
		}
	}
	return anyGlob(m.Source, o.Source) && anyGlob(m.Host, o.Host) && m.matchesPath(o.Path)
}

// matchesPath holds a glob that is not absolute against the end of the path.
func (m Match) matchesPath(file string) bool {
	return len(m.Path) == 0 || slices.ContainsFunc(m.Path, func(glob string) bool {
		if !strings.HasPrefix(glob, "/") {
			glob = path.Join("**", glob)
		}
		return doublestar.MatchUnvalidated(glob, file)
	})
}

func anyGlob(globs []string, name string) bool {
	return len(globs) == 0 || slices.ContainsFunc(globs, func(glob string) bool {
		return doublestar.MatchUnvalidated(strings.ToLower(glob), strings.ToLower(name))
	})
}
