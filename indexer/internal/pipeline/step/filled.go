package step

import (
	"maps"
	"slices"
)

// Filled gives the fields that the pipeline's events may have by now. Each name also stands for all the fields inside it, and "" for any.
func (f *Fields) Filled() []string {
	return slices.AppendSeq(slices.Concat(f.known, f.offered), maps.Keys(f.Types))
}

// Overlaps says whether a field is one of those named, lies inside one, or holds one.
func Overlaps(names []string, name string) bool { return overlaps(names, name) }
