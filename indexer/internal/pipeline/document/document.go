package document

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

// node is a field's state in one event. An object's children form a list, from its first
// through each child's next, and Root ends the list. A node holds no pointer, so that clearing it is quick.
type node struct {
	first, last, next Field
	kind              Kind
	linked            bool
}

// Document is a tree of one event's values. It serves one goroutine, and keeps the slices that it is given until Reset.
type Document struct {
	fieldTable
	arena
	// Both are indexed by Field.
	nodes  []node
	values [][]byte // An Object's value is ready JSON members, which are written before its children.
	// longNumbers are the fields that AppendJSON last wrote with largeDigits or more.
	longNumbers []Field
}

// Reset empties the document, and gives it the catalog's fields.
func (d *Document) Reset(catalog *Catalog) {
	d.reuse(catalog)
	clear(d.nodes)
	d.nodes[Root].kind, d.values[Root] = Object, nil
}

// reuse readies the document's memory for the catalog's fields, and leaves what their nodes hold to the caller.
func (d *Document) reuse(catalog *Catalog) {
	const maxSpare = 4096 // One huge event must not hold its memory for ever.
	known := len(catalog.entries)
	if cap(d.nodes) < known || cap(d.nodes) > known+maxSpare || cap(d.values) < known {
		*d = Document{nodes: make([]node, known, 2*known), values: make([][]byte, known, 2*known)}
	}
	d.fieldTable.reset(catalog)
	d.arena.reset()
	d.nodes, d.values = d.nodes[:known], d.values[:known]
}

// ResetTo is Reset for a document that starts with the catalog and the fields of another.
// The two then share keys and values, so this one is valid only until the other is reset.
func (d *Document) ResetTo(from *Document) {
	d.reuse(from.catalog)
	d.nodes = append(d.nodes[:0], from.nodes...)
	d.values = append(d.values[:0], from.values...)
	d.fill(&from.fieldTable)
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

// Lend lets rules read a value that an object's ready JSON holds already, so the field itself is not written.
func (d *Document) Lend(f Field, value []byte) { d.nodes[f].kind, d.values[f] = Text, value }

// Set replaces a field's value. An object in a value's place, or a value in an
// object's, steps aside to its key plus an underscore.
func (d *Document) Set(f Field, kind Kind, value []byte) {
	was := d.nodes[f].kind
	switch {
	case f == nowhere:
		return
	case was == None && int(f) < len(d.catalog.entries): // Dynamic fields are linked when they are added.
		parent := d.catalog.entries[f].parent
		d.Open(parent)
		if !d.nodes[f].linked {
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

// add makes a dynamic field, as the last child of its parent.
func (d *Document) add(parent Field, key []byte) Field {
	f := Field(len(d.nodes))
	d.addDynamic(parent, key)
	d.nodes = append(d.nodes, node{})
	d.values = append(d.values, nil)
	d.link(parent, f)
	return f
}

func (d *Document) link(parent, f Field) {
	p := &d.nodes[parent]
	if p.first == Root {
		p.first = f
	} else {
		d.nodes[p.last].next = f
	}
	p.last = f
	d.nodes[f].linked = true
}

// Remove empties a field and all that it holds.
func (d *Document) Remove(f Field) {
	for child := d.nodes[f].first; child != Root && d.nodes[f].kind != None; child = d.nodes[child].next {
		d.Remove(child)
	}
	if d.nodes[f].kind == Array { // Elements have no keys, so none can be filled again.
		d.nodes[f].first = Root
	}
	d.nodes[f].kind = None
}

// RemoveUnnamed empties every field that only log content names, and every array.
func (d *Document) RemoveUnnamed() {
	for f := range d.nodes {
		if f >= len(d.catalog.entries) || d.nodes[f].kind == Array {
			d.nodes[f].kind = None
		}
	}
}

// Move takes what one field holds, if anything, to another. Either may be inside the other.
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
		key, _ := d.keyAndParent(child)
		switch {
		case d.nodes[child].kind == None:
		case kind == Array:
			d.copy(child, d.add(to, nil))
		default:
			d.copy(child, d.slot(to, key, d.nodes[child].kind))
		}
	}
}
