package step

import (
	"maps"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// borrowedPreset is a preset as the auto step runs it: it adds its fields, and changes none that the event has.
type borrowedPreset struct {
	parse action
	// types are those of the fields that it fills.
	types map[string]string
	// fields are those, and the message and the logger. parents are the objects around them.
	fields, parents []document.Field
	// leftOut are the fields that would clash with a type that the rules declare.
	leftOut []document.Field
}

// borrow compiles a preset without letting it decide the pipeline's bounds or types. Any event might be in its format, but
// few indices will hold one that is. Declared types would bind them all, and refuse a JSON key such as "user" for good.
func (b *builder) borrow(preset spec) (*borrowedPreset, error) {
	p := &borrowedPreset{types: map[string]string{}, fields: []document.Field{document.Message, document.LogLogger}}
	declared := b.Types
	b.Types = p.types
	var err error
	p.parse, err = preset.compile(&builder{Fields: b.Fields, Env: b.Env})
	b.Types = declared
	for _, name := range slices.Sorted(maps.Keys(p.types)) {
		if p.types[name] == "object" { // Otherwise each of its keys would become a field of the index.
			declared[name] = "object"
		}
		field, _ := b.Used(name)
		p.fields = append(p.fields, field)
		for parent := b.Parent(field); !parent.IsBase() && !slices.Contains(p.parents, parent); parent = b.Parent(parent) {
			p.parents = append(p.parents, parent)
		}
	}
	return p, err
}

// run does nothing for nil. It keeps the fields of a text that the preset reads only in part.
func (p *borrowedPreset) run(e *Event, text []byte, onlyTimeAndLevel bool) {
	if p == nil {
		return
	}
	// Values that stand in the preset's way, such as a path's field called service, are taken out and then put back.
	type value struct {
		field document.Field
		kind  document.Kind
		text  []byte
	}
	aside := make([]value, 0, 8)
	for _, fields := range [...][]document.Field{p.fields, p.parents} {
		for _, f := range fields {
			if text, has := e.Value(f); has {
				aside = append(aside, value{f, e.Kind(f), text})
				e.Remove(f)
			}
		}
	}
	_ = p.parse(e, text)
	unwanted := p.leftOut
	if onlyTimeAndLevel {
		unwanted = p.fields
	}
	for _, f := range unwanted {
		e.Remove(f)
	}
	for _, v := range aside {
		e.Remove(v.field)
		e.Set(v.field, v.kind, v.text)
	}
}

// HasAuto says whether an auto step fills some of the fields.
func (f *Fields) HasAuto() bool { return len(f.autos) > 0 }

// AvoidClashes has the auto step leave out each field that an index with the declared types would refuse.
func (f *Fields) AvoidClashes(declared map[string]string) {
	for _, a := range f.autos {
		for _, p := range a.presets {
			for name, kind := range p.types {
				// A type that this pipeline gives the field is that of a step which converts it.
				if f.Types[name] == "" && clashes(name, kind, declared) {
					field, _ := f.Used(name)
					p.leftOut = append(p.leftOut, field)
				}
			}
		}
	}
}

func clashes(name, kind string, declared map[string]string) bool {
	for other, otherKind := range declared {
		switch {
		case other == name:
			if Widen(otherKind, kind) != otherKind && otherKind != "text" {
				return true
			}
		case within(other, name), within(name, other) && otherKind != "object":
			return true
		}
	}
	return false
}
