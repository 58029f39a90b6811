package document

// Under visits the values in, or anywhere inside, the fields whose keys are chosen.
func (d *Document) Under(chosen func(key []byte) bool, visit func(value []byte)) {
	d.under(Root, false, chosen, visit)
}

// Inside visits the values in, or anywhere inside, one field, and says of each whether Under would visit it.
func (d *Document) Inside(f Field, chosen func(key []byte) bool, visit func(value []byte, under bool)) {
	if value, has := d.Value(f); has {
		visit(value, d.isUnder(f, chosen))
	}
	for child := d.nodes[f].first; child != Root && d.nodes[f].kind >= Array; child = d.nodes[child].next {
		d.Inside(child, chosen, visit)
	}
}

func (d *Document) isUnder(f Field, chosen func([]byte) bool) bool {
	key, parent := d.keyAndParent(f)
	return f != Root && (chosen(key) || d.isUnder(parent, chosen))
}

func (d *Document) under(f Field, inside bool, chosen func([]byte) bool, visit func([]byte)) {
	for child := d.nodes[f].first; child != Root; child = d.nodes[child].next {
		key, _ := d.keyAndParent(child)
		kind := d.nodes[child].kind
		switch {
		case kind >= Array:
			d.under(child, inside || chosen(key), chosen, visit)
		case kind != None && (inside || chosen(key)):
			visit(d.values[child])
		}
	}
}

// Rewrite passes every value to change, and keeps what it returns.
// It leaves alone the fields that say where a document comes from.
func (d *Document) Rewrite(change func(text []byte) (result []byte, changed bool)) {
	rewrite := func(f Field) {
		value, has := d.Value(f)
		if !has {
			return
		}
		value, changed := change(value)
		switch {
		case changed && d.nodes[f].kind == Literal:
			d.Remove(f) // The index would refuse text in a field of numbers.
		case changed:
			d.values[f] = value
		}
	}
	for f := baseFields; int(f) < len(d.nodes); f++ {
		rewrite(f)
	}
	for _, f := range [...]Field{Message, LogLevel, LogLogger, ErrorMessage, EventKind, ErrorPipeline, ErrorStep} {
		rewrite(f)
	}
}
