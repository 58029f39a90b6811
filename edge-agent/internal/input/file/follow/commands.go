package follow

import (
	"fmt"
	"slices"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
)

// Extent is a number of files and their bytes. An archive that was never read counts as compressed.
type Extent struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
}

// Rewind ships the matching files again from their start, as new streams. Without apply, it only measures them.
func (in *Input) Rewind(globs settings.Globs, apply bool) (extent Extent, err error) {
	in.store.Lock()
	defer in.store.Unlock()
	matches := func(s *stream) bool {
		// History that was never shipped must be asked for by its own name.
		named := globs.Match(s.Location) || (!s.Old && globs.Match(s.Path))
		return named && s.source != nil && !s.Own && s.Missing == 0
	}
	stalled := in.crew.onEach(func(f *follower) {
		for _, s := range f.ownStreams() {
			if !matches(s) {
				continue
			}
			extent.Files++
			extent.Bytes += max(s.Length, s.Size)
			if apply {
				f.reader.rewind(s)
			}
		}
	})
	err = in.store.Commit(in.options.Clock())
	for _, f := range stalled {
		if slices.ContainsFunc(f.ownStreams(), matches) {
			err = fmt.Errorf("the file system at %s does not answer, so its files cannot be rewound; name only others, or try again later", f.calls.Own.Point)
		}
	}
	return extent, err
}
