package step

import "slices"

// Tolerates says whether an index that maps a field as this type would take all of the pipeline's events as it does otherwise.
// It would not if the pipeline gives the name another type, or may fill a field around or inside it.
func (f *Fields) Tolerates(name, kind string) bool {
	if own := f.Types[name]; own != "" {
		return own == kind
	}
	return !slices.ContainsFunc(f.known, func(other string) bool { return other != name && (within(name, other) || within(other, name)) })
}
