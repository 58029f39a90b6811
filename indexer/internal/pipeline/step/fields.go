package step

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Fields follows, while one pipeline compiles, which fields its events may
// have by now. A misspelt name is thus refused, instead of being always empty.
type Fields struct {
	*document.Catalog
	// Types are those of the fields that rules fill, in the words of route.Schema.
	Types map[string]string

	known []string // Each name also stands for all the fields inside it, and "" for any field.
	// offered are the fields that only some streams bring along. Rules may read them, but they have no say in types.
	offered []string
	// changing are the fields that depend on a table, and so may differ on a replay.
	changing      []string
	readsChanging bool // the step being compiled depends on one
	// autos are the pipeline's auto steps, whose fields give way to those that rules declare.
	autos []*auto
}

// NewFields knows the fields that every event has.
func NewFields() *Fields {
	return &Fields{Catalog: document.NewCatalog(), Types: map[string]string{}, known: []string{
		"message", "error.message", "error.pipeline", "error.step", "event.kind",
		"event.dataset", "host.name", "host.ip", "labels", "log.file.path", "log.file.id",
	}}
}

// Offer lets rules read fields that some streams' origins fill.
func (f *Fields) Offer(names ...string) { f.offered = append(f.offered, names...) }

// within says whether name is outer, or a field inside it.
func within(name, outer string) bool {
	return outer == "" || name == outer || strings.HasPrefix(name, outer+".")
}

func overlaps(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return within(name, other) || within(other, name) })
}

// Read gives a field that a step or a condition reads.
func (f *Fields) Read(name string) (document.Field, error) {
	field, err := f.Readable(name)
	if err == nil && !overlaps(f.known, name) && !overlaps(f.offered, name) {
		err = fmt.Errorf("no earlier rule fills this field: %w", config.Unknown("field", name, slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.known, f.offered))))))
	}
	f.readsChanging = f.readsChanging || overlaps(f.changing, name)
	return field, err
}

// ReadStable is Read for a rule that decides whether and where an event is indexed.
func (f *Fields) ReadStable(name string) (document.Field, error) {
	if overlaps(f.changing, name) {
		return 0, fmt.Errorf("%s depends on a table that can change, so a repeated write could land elsewhere; decide by a field of the event itself", name)
	}
	return f.Read(name)
}

// Write gives a field that a rule fills. With no type, the index finds one.
func (f *Fields) Write(name, kind string) (document.Field, error) {
	field, err := f.Writable(name)
	if strings.Contains(name, ":") {
		err = fmt.Errorf("%s: a field takes no type here; use the convert step", name)
	}
	if err != nil {
		return 0, err
	}
	f.touch(name)
	if kind != "" && !field.IsBase() {
		f.Types[name] = Widen(f.Types[name], kind)
	}
	return field, nil
}

// Widen gives a type that holds the values of two, of which the first may be "".
func Widen(a, b string) string {
	switch {
	case a == "" || a == b:
		return b
	case a+b == "longdouble" || a+b == "doublelong":
		return "double"
	}
	return "keyword"
}

// open gives the object in which log content names the fields; "" is the document itself.
func (f *Fields) open(name string) (document.Field, error) {
	if name == "" {
		f.touch(name)
		return document.Root, nil
	}
	field, err := f.Write(name, "")
	if err == nil && (field.IsBase() || within(name, "labels")) {
		err = fmt.Errorf("%s holds one value; choose another name", name)
	}
	return field, err
}

// touch notes that the field may have a value from here on.
func (f *Fields) touch(name string) {
	f.known = append(f.known, name)
	if f.readsChanging {
		f.changing = append(f.changing, name)
	}
}

// change gives a field that a step reads and then alters.
func (f *Fields) change(name string) (document.Field, error) {
	if _, err := f.Read(name); err != nil {
		return 0, err
	}
	return f.Write(name, "")
}

// moveTypes gives the types at and inside from to the same places in to.
func (f *Fields) moveTypes(from, to string) {
	for name, kind := range maps.Clone(f.Types) {
		if within(name, from) {
			moved := to + name[len(from):]
			delete(f.Types, name)
			f.Types[moved] = Widen(f.Types[moved], kind)
		}
	}
}
