package follow

import (
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/format/charset"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const maxAddresses = 4

// source is a configured source, and its streams that wait for a turn.
type source struct {
	*settings.Source
	charset *charset.Charset
	origin  *chunkpb.Origin // path and encoding are set for each chunk
	lane    *lane
	rate    bucket
	queue   []*stream
}

func (t *Tailer) makeSources() {
	t.sources, t.lanes = nil, nil
	ips := addresses()
	for i := range t.config.Sources {
		config := &t.config.Sources[i]
		s := &source{Source: config, lane: t.laneFor(config.Topic), rate: newBucket(config.Rate)}
		s.charset, _ = charset.Lookup(config.Encoding) // the config was validated
		s.origin = &chunkpb.Origin{Host: t.config.Host, Ips: ips, Source: config.Name, Timezone: config.Timezone}
		labels := map[string]string{}
		maps.Copy(labels, t.config.Labels)
		maps.Copy(labels, config.Labels)
		for _, name := range slices.Sorted(maps.Keys(labels)) {
			s.origin.Labels = append(s.origin.Labels, &chunkpb.Label{Name: name, Value: labels[name]})
		}
		t.sources, s.lane.sources = append(t.sources, s), append(s.lane.sources, s)
	}
}

func addresses() (ips []string) {
	all, _ := net.InterfaceAddrs() // documents can do without
	for _, address := range all {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() && len(ips) < maxAddresses {
			ips = append(ips, network.IP.String())
		}
	}
	return ips
}

// sourceOf gives the first source whose globs match.
func (t *Tailer) sourceOf(path string) *source {
	for _, s := range t.sources {
		if s.Paths.Match(path) && !s.Exclude.Match(path) {
			return s
		}
	}
	return nil
}

func (t *Tailer) paused(s *source) bool {
	return t.meta.Paused || slices.Contains(t.meta.PausedSources, s.Name)
}

// folders are where a stream's file or its copies may turn up.
func (s *stream) folders() []string {
	folders := []string{filepath.Dir(s.Path), filepath.Dir(s.Home), filepath.Dir(s.Location)}
	for _, glob := range s.source.Rotated {
		base, _ := doublestar.SplitPattern(glob)
		folders = append(folders, filepath.FromSlash(base))
	}
	return slices.Compact(folders)
}

// interest tells the scanner which names matter.
type interest struct{ *Tailer }

func (t interest) Wants(path, real string) bool {
	return !t.isState(real) && (t.sourceOf(path) != nil || len(t.families.originals(path, real)) > 0)
}

func (t interest) Misses(path string, id identity.ID) bool {
	s := t.byFile[id]
	return s != nil && s.Missing != 0 && s.source != nil && !s.source.Exclude.Match(path)
}

// isState knows the agent's own files by name, since logs may share their folder.
func (t *Tailer) isState(real string) bool {
	name, inside := strings.CutPrefix(real, t.stateDir+string(filepath.Separator))
	if !inside || t.stateDir == "" {
		return false
	}
	name, _, _ = strings.Cut(filepath.ToSlash(name), "/")
	return strings.HasPrefix(name, "state.damaged-") || slices.Contains([]string{"state", "state.new", "lock", "control", "spool"}, name)
}
