package follow

import "slices"

// Unmatched names the sources whose globs match no file, in the config's order.
// It names none while a file system's first scan goes on, since their files may yet be found.
func (in *Input) Unmatched() (names []string) {
	in.store.Lock()
	defer in.store.Unlock()
	if slices.ContainsFunc(in.crew.all, func(f *follower) bool { return f.finder.isScanning() }) {
		return nil
	}
	unmatched := slices.DeleteFunc(slices.Clone(in.sources), func(s *source) bool { return len(s.Paths) == 0 })
	// There may be 100,000 files, and shipping waits meanwhile, so this ends as soon as each source has one.
	for matched := range in.sourcesOfFiles {
		unmatched = without(unmatched, matched)
		if len(unmatched) == 0 {
			break
		}
	}
	for _, s := range unmatched {
		names = append(names, s.Name)
	}
	return names
}

// sourcesOfFiles gives the source of each file that is there, whether it has a stream yet or not.
func (in *Input) sourcesOfFiles(yield func(*source) bool) {
	for _, s := range in.catalog.byKey {
		if !s.gone() && !s.Own && !yield(s.source) {
			return
		}
	}
	for _, f := range in.crew.all {
		for path, a := range f.admission.arrivals {
			if a.state() != Skipped && !yield(in.sources.of(path)) {
				return
			}
		}
	}
}
