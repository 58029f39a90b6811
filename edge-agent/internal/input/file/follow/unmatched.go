package follow

// Unmatched names the sources whose globs match no file, in the config's order.
// It names none while a file system's first scan goes on, since their files may yet be found.
func (in *Input) Unmatched() (names []string) {
	in.store.Lock()
	defer in.store.Unlock()
	matched := map[*source]bool{}
	for _, s := range in.catalog.byKey {
		if !s.gone() && !s.Own {
			matched[s.source] = true
		}
	}
	for _, f := range in.crew.all {
		if f.finder.isScanning() {
			return nil
		}
		for path, a := range f.admission.arrivals {
			if a.state() != Skipped {
				matched[in.sources.of(path)] = true
			}
		}
	}
	for _, s := range in.sources {
		if len(s.Paths) > 0 && !matched[s] {
			names = append(names, s.Name)
		}
	}
	return names
}
