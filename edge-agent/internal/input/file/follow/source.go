package follow

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/discover"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
)

// source is a configured source.
type source struct {
	*settings.Source
	charset  *charset.Charset
	shipping *ship.Source
	// copyRoots are the roots of the globs that may find a copy of a file outside the file's own folder.
	copyRoots []string
}

type sources []*source

func newSources(config *settings.Config, shipper *ship.Shipper) (all sources) {
	for i := range config.Sources {
		s := &source{Source: &config.Sources[i]}
		s.charset, _ = charset.Lookup(s.Encoding) // the config was validated
		s.shipping = shipper.Source(s.Name)
		for _, glob := range s.Rotated {
			if strings.ContainsAny(glob, "*?[{") { // a plain folder stands in the list with /* too
				s.copyRoots = append(s.copyRoots, discover.Root(glob))
			}
		}
		for _, glob := range s.Paths {
			if strings.Contains(glob, "**") {
				s.copyRoots = append(s.copyRoots, discover.Root(glob))
			}
		}
		all = append(all, s)
	}
	return all
}

// of gives the first source whose globs match, or nil.
func (all sources) of(path string) *source {
	for _, s := range all {
		if s.Paths.Match(path) && !s.Exclude.Match(path) {
			return s
		}
	}
	return nil
}

func (all sources) globs() (globs []string) {
	for _, s := range all {
		globs = slices.Concat(globs, s.Paths, s.Rotated)
	}
	return globs
}

func (all sources) roots() (roots []string) {
	for _, glob := range all.globs() {
		roots = append(roots, discover.Root(glob))
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

// folders are where a stream's file or its copies may turn up.
func (s *stream) folders() []string {
	folders := []string{filepath.Dir(s.Path), filepath.Dir(s.Home), filepath.Dir(s.Location)}
	for _, glob := range s.source.Rotated {
		folders = append(folders, discover.Root(glob))
	}
	return slices.Compact(folders)
}

// isState knows the agent's own files by name, since logs may share their folder.
func (sh *shared) isState(real string) bool {
	name, inside := strings.CutPrefix(real, sh.stateDir+string(filepath.Separator))
	if !inside || sh.stateDir == "" {
		return false
	}
	name, _, _ = strings.Cut(filepath.ToSlash(name), "/")
	return strings.HasPrefix(name, "state.damaged-") || slices.Contains([]string{"state", "state.new", "lock", "control", "spool", "queue", "stdin"}, name)
}
