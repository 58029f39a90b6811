package document

import (
	"bytes"
	"hash/maphash"
	"unicode"
	"unicode/utf8"
)

const (
	// MaxDepth is the deepest that log content nests. With the deepest name that a
	// rule may move it to, it is within the engines' limit of 20.
	MaxDepth = 10
	maxKey   = 200
	// fewExtras is as many as are quicker to search than to index.
	fewExtras = 48
)

// Member gives the place in an object for log content of the given kind. Dots
// in the key nest. A key that would overwrite the document's origin, or put a
// value where an object is or the reverse, gains an underscore.
func (d *Document) Member(parent Field, key []byte, kind Kind) Field {
	if len(key) > 0 && len(key) <= maxKey && isSimple(key) {
		return d.contentSlot(parent, key, kind)
	}
	for parent != nowhere {
		first, rest, nested := bytes.Cut(key, []byte("."))
		if nested && d.Depth(parent)+1 >= MaxDepth {
			first, nested = bytes.ReplaceAll(key, []byte("."), []byte("_")), false
		}
		if !nested {
			return d.contentSlot(parent, cleanKey(first), kind)
		}
		parent, key = d.contentSlot(parent, cleanKey(first), Object), rest
		d.Open(parent)
	}
	return nowhere
}

func isSimple(key []byte) bool {
	for _, b := range key {
		if b <= '.' && b != '-' || b >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func cleanKey(key []byte) []byte {
	if key = key[:min(len(key), maxKey)]; !utf8.Valid(key) {
		key = bytes.ToValidUTF8(key, []byte("\uFFFD"))
	}
	if !bytes.ContainsFunc(key, func(r rune) bool { return r > ' ' && !unicode.IsSpace(r) }) {
		return []byte("_")
	}
	return key
}

// Element adds a place for log content at the end of an array.
func (d *Document) Element(array Field) Field { return d.addContent(array, nil) }

// Depth is the number of objects and arrays around the field.
func (d *Document) Depth(f Field) int {
	if known := len(d.catalog.entries); int(f) >= known {
		return d.extras[int(f)-known].depth
	}
	return d.catalog.entries[f].depth
}

// Find gives the member of an object that holds something under key.
func (d *Document) Find(parent Field, key []byte) (Field, bool) {
	f := d.find(parent, key)
	return f, f != Root && d.nodes[f].kind != None
}

// Named says whether a rule names the field.
func (d *Document) Named(f Field) bool {
	return int(f) < len(d.catalog.entries) && d.catalog.entries[f].used
}

// slot is the place for what a rule moves, which always has room.
func (d *Document) slot(parent Field, key []byte, kind Kind) Field {
	f, key := d.locate(parent, key, kind)
	if f == Root {
		return d.add(parent, key)
	}
	return f
}

func (d *Document) contentSlot(parent Field, key []byte, kind Kind) Field {
	f, key := d.locate(parent, key, kind)
	if f == Root {
		return d.addContent(parent, key)
	}
	return f
}

// locate gives the member that takes a value of the kind, or else Root and the key under which to add one.
func (d *Document) locate(parent Field, key []byte, kind Kind) (Field, []byte) {
	for ; ; key = d.underscored(key) {
		if parent == Root && isMetadata(key) {
			continue
		}
		if f := d.find(parent, key); f == Root || d.accepts(f, kind) {
			return f, key
		}
	}
}

func (d *Document) underscored(key []byte) []byte {
	return d.Keep(append(append(d.Buffer(), key...), '_'))
}

func (d *Document) accepts(f Field, kind Kind) bool {
	if f < baseFields {
		role := base[f].role
		return (role == object && kind == Object) || (role == scalar && kind < Array)
	}
	was := d.nodes[f].kind
	return was == None || (was == Object) == (kind == Object)
}

func (d *Document) place(f Field) (key []byte, parent Field) {
	if known := len(d.catalog.entries); int(f) >= known {
		e := &d.extras[int(f)-known]
		return e.key, e.parent
	}
	return d.catalog.entries[f].key, d.catalog.entries[f].parent
}

// find gives Root for none.
func (d *Document) find(parent Field, key []byte) Field {
	entries := d.catalog.entries
	if int(parent) < len(entries) {
		for _, child := range entries[parent].children {
			if other := entries[child].key; len(other) == len(key) && other[0] == key[0] && bytes.Equal(other, key) {
				return child
			}
		}
	}
	if len(d.extras) > fewExtras {
		return d.index[hash(parent, key)]
	}
	for i := range d.extras {
		if e := &d.extras[i]; e.parent == parent && len(e.key) == len(key) && bytes.Equal(e.key, key) {
			return Field(len(entries) + i)
		}
	}
	return Root
}

var seed = maphash.MakeSeed()

func hash(parent Field, key []byte) uint64 { return maphash.Bytes(seed, key) + uint64(parent) }

func (d *Document) add(parent Field, key []byte) Field {
	f := Field(len(d.nodes))
	d.extras = append(d.extras, extra{key, parent, d.Depth(parent) + 1})
	d.nodes, d.values = append(d.nodes, node{}), append(d.values, nil)
	d.link(parent, f)
	if len(d.extras) > fewExtras {
		d.indexExtras()
	}
	return f
}

func (d *Document) indexExtras() {
	from := len(d.extras) - 1
	if from == fewExtras {
		from = 0
	}
	if d.index == nil {
		d.index = map[uint64]Field{}
	}
	for i, e := range d.extras[from:] {
		if len(e.key) > 0 {
			d.index[hash(e.parent, e.key)] = Field(len(d.catalog.entries) + from + i)
		}
	}
}
