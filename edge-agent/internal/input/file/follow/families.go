package follow

import (
	"iter"
	"path/filepath"
	"slices"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

// families finds streams by the names that their rotated copies may have. Each
// stands under its folder, and if its source has `rotated`, also under no folder.
type families struct {
	byStem map[string][]*stream
	// byShape has the streams of the few logs whose generations are named in a way of their own.
	byShape map[shapeKey][]*stream
}

type shapeKey struct{ folder, affix string }

func newFamilies() families {
	return families{byStem: map[string][]*stream{}, byShape: map[shapeKey][]*stream{}}
}

// homes are the paths that a stream's copies may be named after. A file that a
// glob matches may be named like a copy, and yet be rotated itself.
func (s *stream) homes() []string {
	if s.Path == s.Home {
		return []string{s.Home}
	}
	if name := filepath.Base(s.Path); s.isNamedAfterHome(name) {
		return []string{s.Home, filepath.Join(filepath.Dir(s.Home), name)}
	}
	return []string{s.Home}
}

func (s *stream) isNamedAfterHome(name string) bool {
	home := filepath.Base(s.Home)
	return identity.IsRotatedCopy(name, home) || s.Naming.fits(name, home)
}

func (s *stream) keys() (stems []string, shapes []shapeKey) {
	if s.source == nil {
		return nil, nil
	}
	anywhere := len(s.source.Rotated) > 0
	for _, home := range s.homes() {
		stems = append(stems, identity.Stem(home))
		if anywhere {
			stems = append(stems, identity.Stem(filepath.Base(home)))
		}
	}
	folder, _ := filepath.Split(s.Home)
	for _, shape := range s.Naming.all() {
		shapes = append(shapes, shapeKey{folder, shape.Affix()})
		if anywhere {
			shapes = append(shapes, shapeKey{"", shape.Affix()})
		}
	}
	return stems, shapes
}

func (f families) add(s *stream) {
	stems, shapes := s.keys()
	enter(f.byStem, stems, s)
	enter(f.byShape, shapes, s)
}

func (f families) remove(s *stream) {
	stems, shapes := s.keys()
	strike(f.byStem, stems, s)
	strike(f.byShape, shapes, s)
}

func enter[K comparable](index map[K][]*stream, keys []K, s *stream) {
	for i, key := range keys {
		if !slices.Contains(keys[:i], key) {
			index[key] = append(index[key], s)
		}
	}
}

func strike[K comparable](index map[K][]*stream, keys []K, s *stream) {
	for _, key := range keys {
		index[key] = without(index[key], s)
		if len(index[key]) == 0 {
			delete(index, key)
		}
	}
}

// at gives the streams that have this home, among others.
func (f families) at(home string) []*stream { return f.byStem[identity.Stem(home)] }

// of gives the streams that have this home, in a slice of the caller's own.
func (f families) of(home string) []*stream {
	return slices.DeleteFunc(slices.Clone(f.at(home)), func(s *stream) bool { return s.Home != home })
}

// originals gives the streams that a file may be a rotated copy of, by its name and place.
// Under `rotated`, logs of one name in many folders may all fit, so the nearest come first.
func (f families) originals(path, real string) (streams []*stream) {
	seen := map[*stream]bool{}
	for s := range f.namedBy(path, real) {
		if !seen[s] {
			seen[s] = true
			streams = append(streams, s)
		}
	}
	if slices.ContainsFunc(streams, func(s *stream) bool { return s.Home != streams[0].Home }) {
		slices.SortStableFunc(streams, func(a, b *stream) int { return sharedFolders(b.Home, real) - sharedFolders(a.Home, real) })
	}
	return streams
}

// sharedFolders counts the folders that both paths lead through.
func sharedFolders(a, b string) (count int) {
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		if a[i] == filepath.Separator {
			count++
		}
	}
	return count
}

func (f families) hasOriginal(path, real string) bool {
	for range f.namedBy(path, real) {
		return true
	}
	return false
}

// namedBy is originals with repeats.
func (f families) namedBy(path, real string) iter.Seq[*stream] {
	return func(yield func(*stream) bool) {
		folder, name := filepath.Split(real)
		// The generations of one log give one answer, and there may be thousands of them.
		var last *stream
		fits := false
		for group := range f.groups(folder, name) {
			for _, s := range group {
				if last == nil || s.Path != last.Path || s.Home != last.Home || s.Naming != last.Naming {
					last = s
					fits = s.mayBeCopiedTo(path, folder, name)
				}
				if fits && !yield(s) {
					return
				}
			}
		}
	}
}

// groups gives the lists of streams that a name could lead to, the likeliest first.
func (f families) groups(folder, name string) iter.Seq[[]*stream] {
	return func(yield func([]*stream) bool) {
		for _, stem := range append(identity.Stems(name), identity.Stem(name)) {
			if !yield(f.byStem[folder+stem]) || !yield(f.byStem[stem]) {
				return
			}
		}
		if len(f.byShape) == 0 {
			return
		}
		plain, _ := identity.CutCompression(name)
		for cut := range len(plain) {
			for _, key := range [...]shapeKey{{folder, plain[cut:]}, {folder, plain[:cut]}, {"", plain[cut:]}, {"", plain[:cut]}} {
				if !yield(f.byShape[key]) {
					return
				}
			}
		}
	}
}

// withThoseAbove adds to a file's originals the streams in higher folders that it is named after.
// A glob with ** finds their copies without the help of `rotated`.
func (f families) withThoseAbove(real string, streams []*stream) []*stream {
	name := filepath.Base(real)
	for _, stem := range identity.Stems(name) {
		for below := filepath.Dir(real); below != filepath.Dir(below); below = filepath.Dir(below) {
			for _, s := range f.byStem[filepath.Join(filepath.Dir(below), stem)] {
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
		named := identity.IsRotatedCopy(name, homeName) || (home == s.Home && s.Naming.fits(name, homeName))
		beside := folder == homeFolder
		if (named && beside) || (!beside && (named || name == homeName) && s.source.Rotated.Match(path)) {
			return !s.source.Exclude.Match(path)
		}
	}
	return false
}
