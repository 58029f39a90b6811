package follow

import (
	"slices"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// SetPaused switches shipping off or on, for one source or with "" for all.
func (t *Tailer) SetPaused(name string, paused bool) error {
	var names []string
	for _, s := range t.sources {
		names = append(names, s.Name)
	}
	switch {
	case name == "":
		t.meta.Paused, t.meta.PausedSources = paused, nil
	case !slices.Contains(names, name):
		return config.Unknown("source", name, names)
	default:
		if t.meta.Paused {
			t.meta.Paused, t.meta.PausedSources = false, names
		}
		t.meta.PausedSources = slices.DeleteFunc(t.meta.PausedSources, func(other string) bool { return other == name })
		if paused {
			t.meta.PausedSources = append(t.meta.PausedSources, name)
		}
	}
	t.metaChanged = true
	return t.commit()
}

// Extent is a number of files and their bytes. An archive that was never read counts as compressed.
type Extent struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
}

// Rewind ships the matching files again from their start, as new streams. Without apply, it only measures them.
func (t *Tailer) Rewind(globs settings.Globs, apply bool) (extent Extent, err error) {
	for _, s := range t.streams {
		// History that was never shipped must be asked for by its own name.
		named := globs.Match(s.Location) || (!s.Old && globs.Match(s.Path))
		if !named || s.source == nil || s.Own || s.Missing != 0 {
			continue
		}
		extent.Files++
		if extent.Bytes += max(s.Length, s.Size); apply {
			s.Progress = checkpoint.Progress{Stamp: s.Stamp, Length: s.Length, Seen: s.Seen}
			s.Partition, s.Old = checkpoint.NoPartition, false
			s.renew()
			t.changed(s, saveAll)
			t.enqueue(s)
		}
	}
	return extent, t.commit()
}
