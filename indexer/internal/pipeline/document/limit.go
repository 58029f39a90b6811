package document

import "bytes"

const (
	// MaxContent is the most keys and array elements that log content adds to one document. Each
	// part of a dotted key counts. A field takes about a hundred bytes, and two can name one.
	MaxContent = 20_000
	// reserve is the further room for keys that rules may act on. It lets an event
	// past the limit keep its time, its index and its fate in the filters.
	reserve = 2_000
)

func (d *Document) addContent(parent Field, key []byte) Field {
	if d.content >= MaxContent {
		d.overflowed = true
		if parent == nowhere || d.content >= MaxContent+reserve || !d.catalog.mayUse(key) {
			return nowhere
		}
	}
	d.content++
	return d.add(parent, key)
}

// mayUse goes by the key alone, since a rule may move its object before another reads it.
func (c *Catalog) mayUse(key []byte) bool {
	return c.keys[string(bytes.TrimRight(key, "_"))] || (c.Needs != nil && c.Needs(key))
}

// Overflowed says that log content had more than MaxContent, so that some of it may be missing.
func (d *Document) Overflowed() bool { return d.overflowed }

// RemoveUnnamed empties every field that only log content names, and every array.
func (d *Document) RemoveUnnamed() {
	for f := range d.nodes {
		if f >= len(d.catalog.entries) || d.nodes[f].kind == Array {
			d.nodes[f].kind = None
		}
	}
}
