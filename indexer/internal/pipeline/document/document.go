package document

import "slices"

// Kind is what a field holds.
type Kind uint8

// The kinds. A Literal is a JSON number or boolean, or other ready JSON.
const (
	None Kind = iota
	Text
	Literal
	Array
	Object
)

// node is a field's state in one event. It holds no pointer, so that clearing it is quick.
type node struct {
	first, last, next Field
	kind              Kind
	linked            bool
}

// extra is a field that log content named.
type extra struct {
	key    []byte
	parent Field
	depth  int
}

// Document is scratch for one goroutine. It keeps the slices that it is given, until Reset.
type Document struct {
	catalog *Catalog
	nodes   []node
	values  [][]byte // an Object's value is ready JSON members, written before its children
	extras  []extra  // of the fields past the catalog's
	index   map[uint64]Field
	arena   []byte

	content    int  // the extras that log content has added
	overflowed bool // log content had more than MaxContent
}

// Reset empties the document.
func (d *Document) Reset(catalog *Catalog) {
	const keep = 4096 // one huge event must not hold its memory for ever
	known := len(catalog.entries)
	if cap(d.nodes) < known || cap(d.nodes) > known+keep || cap(d.values) < known {
		*d = Document{nodes: make([]node, known, 2*known), values: make([][]byte, known, 2*known)}
	}
	if len(d.index) > 0 {
		clear(d.index)
	}
	if cap(d.arena) > 1<<20 {
		d.arena = nil
	}
	d.catalog, d.nodes, d.values, d.extras, d.arena = catalog, d.nodes[:known], d.values[:known], d.extras[:0], d.arena[:0]
	d.content, d.overflowed = 0, false
	clear(d.nodes)
	d.nodes[Root].kind, d.values[Root] = Object, nil
}

// Buffer gives an empty slice to build a value in, which Keep must get before the next Buffer.
func (d *Document) Buffer() []byte { return d.arena[len(d.arena):] }

// Keep makes a value built on Buffer last until Reset.
func (d *Document) Keep(value []byte) []byte {
	if used := len(d.arena) + len(value); used <= cap(d.arena) && cap(value) == cap(d.arena)-len(d.arena) {
		d.arena = d.arena[:used]
	} else {
		d.arena = make([]byte, 0, min(2*used+1024, 1<<20))
	}
	return slices.Clip(value)
}

// Kind says what the field holds.
func (d *Document) Kind(f Field) Kind { return d.nodes[f].kind }

// Value gives the text of a field that holds one value.
func (d *Document) Value(f Field) ([]byte, bool) {
	if kind := d.nodes[f].kind; kind == Text || kind == Literal {
		return d.values[f], true
	}
	return nil, false
}

// Lend gives rules a value to read that is not written, because ready JSON holds it.
func (d *Document) Lend(f Field, value []byte) { d.nodes[f].kind, d.values[f] = Text, value }

// Set replaces a field's value. An object in a value's place, or a value in an
// object's, steps aside to its key plus an underscore.
func (d *Document) Set(f Field, kind Kind, value []byte) {
	switch was := d.nodes[f].kind; {
	case f == nowhere:
		return
	case was == None && int(f) < len(d.catalog.entries): // the others were linked when made
		parent := d.catalog.entries[f].parent
		if d.Open(parent); !d.nodes[f].linked {
			d.link(parent, f)
		}
	case was == None:
	case (was == Object) != (kind == Object):
		d.stepAside(f)
	case was == Array:
		d.Remove(f)
	}
	d.nodes[f].kind, d.values[f] = kind, value
}

// Open makes the field an object, unless it is one.
func (d *Document) Open(f Field) {
	if d.nodes[f].kind != Object {
		d.Set(f, Object, nil)
	}
}

func (d *Document) link(parent, f Field) {
	p := &d.nodes[parent]
	if p.first == Root {
		p.first = f
	} else {
		d.nodes[p.last].next = f
	}
	p.last, d.nodes[f].linked = f, true
}

func (d *Document) stepAside(f Field) {
	key, parent := d.place(f)
	d.copy(f, d.slot(parent, d.underscored(key), d.nodes[f].kind))
	d.Remove(f)
}

// Remove empties a field and all that it holds.
func (d *Document) Remove(f Field) {
	for child := d.nodes[f].first; child != Root && d.nodes[f].kind != None; child = d.nodes[child].next {
		d.Remove(child)
	}
	if d.nodes[f].kind == Array { // nothing can name an element again
		d.nodes[f].first = Root
	}
	d.nodes[f].kind = None
}

// Move gives to what from holds, if anything. Either may be inside the other.
func (d *Document) Move(from, to Field) {
	kind := d.nodes[from].kind
	if kind == None {
		return
	}
	if kind == Text || kind == Literal {
		d.Remove(from)
		d.Set(to, kind, d.values[from])
		return
	}
	held := d.add(Root, nil)
	d.copy(from, held)
	d.Remove(from)
	d.copy(held, to)
	d.Remove(held)
}

func (d *Document) copy(from, to Field) {
	kind := d.nodes[from].kind
	if kind == Object {
		d.Open(to)
	} else {
		d.Set(to, kind, d.values[from])
	}
	for child := d.nodes[from].first; child != Root; child = d.nodes[child].next {
		switch key, _ := d.place(child); {
		case d.nodes[child].kind == None:
		case kind == Array:
			d.copy(child, d.add(to, nil))
		default:
			d.copy(child, d.slot(to, key, d.nodes[child].kind))
		}
	}
}

// Under visits the values in, or anywhere inside, the fields whose keys are chosen.
func (d *Document) Under(chosen func(key []byte) bool, visit func(value []byte)) {
	d.under(Root, false, chosen, visit)
}

func (d *Document) under(f Field, inside bool, chosen func([]byte) bool, visit func([]byte)) {
	for child := d.nodes[f].first; child != Root; child = d.nodes[child].next {
		key, _ := d.place(child)
		switch kind := d.nodes[child].kind; {
		case kind >= Array:
			d.under(child, inside || chosen(key), chosen, visit)
		case kind != None && (inside || chosen(key)):
			visit(d.values[child])
		}
	}
}

// Rewrite passes every value to change, and keeps
// what it returns. It leaves alone the fields that say where a document comes from.
func (d *Document) Rewrite(change func(text []byte) (result []byte, changed bool)) {
	for f := baseFields; int(f) < len(d.nodes); f++ {
		d.rewriteValue(f, change)
	}
	for _, f := range [...]Field{Message, LogLevel, LogLogger, ErrorMessage} {
		d.rewriteValue(f, change)
	}
}

func (d *Document) rewriteValue(f Field, change func([]byte) ([]byte, bool)) {
	if value, ok := d.Value(f); ok {
		if value, changed := change(value); changed && d.nodes[f].kind == Literal {
			d.Remove(f) // its index would refuse text
		} else if changed {
			d.values[f] = value
		}
	}
}
