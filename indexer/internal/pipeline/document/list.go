package document

import "iter"

// Values gives the field's value, or each one that its array holds, with the place that it has.
func (d *Document) Values(f Field) iter.Seq2[Field, []byte] {
	return func(yield func(Field, []byte) bool) {
		at := f
		if d.nodes[f].kind == Array {
			at = d.nodes[f].first
		}
		for ; at != Root; at = d.nodes[at].next {
			if value, has := d.Value(at); (has && !yield(at, value)) || at == f {
				return
			}
		}
	}
}

// Texts gives each text in the field, however deep in arrays and objects, with the place that it has.
func (d *Document) Texts(f Field) iter.Seq2[Field, []byte] {
	return func(yield func(Field, []byte) bool) { d.texts(f, yield) }
}

func (d *Document) texts(f Field, yield func(Field, []byte) bool) (more bool) {
	if kind := d.nodes[f].kind; kind < Array {
		return kind != Text || yield(f, d.values[f])
	}
	for child := d.nodes[f].first; child != Root; child = d.nodes[child].next {
		if !d.texts(child, yield) {
			return false
		}
	}
	return true
}

// OpenArray makes the field an array, unless it is one. A value that it held becomes the first element.
func (d *Document) OpenArray(f Field) {
	was := d.nodes[f].kind
	if was == Array {
		return
	}
	value, had := d.Value(f)
	d.Set(f, Array, nil)
	if had {
		d.Set(d.add(f, nil), was, value)
	}
}

// Append adds a rule's value to the field's array. Unlike log content, it counts against no limit.
func (d *Document) Append(f Field, kind Kind, value []byte) {
	d.OpenArray(f)
	d.Set(d.add(f, nil), kind, value)
}
