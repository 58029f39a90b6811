package follow

import (
	"path/filepath"
	"slices"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

// families finds streams by the stem that their rotated copies are named after:
// with its folder, and for a source that has `rotated`, also without.
type families map[string][]*stream

// homes are the paths that a stream's copies may be named after. A file that a
// glob matches may be named like a copy, and yet be rotated itself.
func (s *stream) homes() []string {
	if name := filepath.Base(s.Path); identity.IsRotatedCopy(name, filepath.Base(s.Home)) {
		return []string{s.Home, filepath.Join(filepath.Dir(s.Home), name)}
	}
	return []string{s.Home}
}

func (s *stream) stems() (stems []string) {
	if s.source == nil {
		return nil
	}
	for _, home := range s.homes() {
		stems = append(stems, identity.Stem(home))
		if len(s.source.Rotated) > 0 {
			stems = append(stems, identity.Stem(filepath.Base(home)))
		}
	}
	return stems
}

func (f families) add(s *stream) {
	for _, stem := range s.stems() {
		f[stem] = append(f[stem], s)
	}
}

func (f families) remove(s *stream) {
	for _, stem := range s.stems() {
		f[stem] = without(f[stem], s)
		if len(f[stem]) == 0 {
			delete(f, stem)
		}
	}
}

// at gives the streams that have this home, among others.
func (f families) at(home string) []*stream { return f[identity.Stem(home)] }

// originals gives the streams that a file may be a rotated copy of, by its name and place.
func (f families) originals(path, real string) (streams []*stream) {
	folder, name := filepath.Split(real)
	for _, stem := range append(identity.Stems(name), identity.Stem(name)) {
		for _, s := range slices.Concat(f[folder+stem], f[stem]) {
			if s.mayBeCopiedTo(path, folder, name) && !slices.Contains(streams, s) {
				streams = append(streams, s)
			}
		}
	}
	return streams
}

// withThoseAbove adds to a file's originals the streams in higher folders that it is named after.
// A glob with ** finds their copies without the help of `rotated`.
func (f families) withThoseAbove(real string, streams []*stream) []*stream {
	name := filepath.Base(real)
	for _, stem := range identity.Stems(name) {
		for below := filepath.Dir(real); below != filepath.Dir(below); below = filepath.Dir(below) {
			for _, s := range f[filepath.Join(filepath.Dir(below), stem)] {
				if identity.IsRotatedCopy(name, filepath.Base(s.Home)) && !slices.Contains(streams, s) {
					streams = append(streams, s)
				}
			}
		}
	}
	return streams
}

func (s *stream) mayBeCopiedTo(path, folder, name string) bool {
	for _, home := range s.homes() {
		homeFolder, homeName := filepath.Split(home)
		named, beside := identity.IsRotatedCopy(name, homeName), folder == homeFolder
		if (named && beside) || (!beside && (named || name == homeName) && s.source.Rotated.Match(path)) {
			return !s.source.Exclude.Match(path)
		}
	}
	return false
}
