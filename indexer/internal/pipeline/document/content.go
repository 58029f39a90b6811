package document

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

const (
	// MaxDepth is the deepest that log content nests. With the deepest name that a
	// rule may move it to, it is within the engines' limit of 20.
	MaxDepth = 10
	maxKey   = 200
	// MaxContent is the most keys and array elements that log content adds to one document. Each part of a
	// dotted key counts. It bounds memory, since two bytes of text can name a field that takes about a hundred.
	MaxContent = 20_000
	// reserve is further room for the keys that rules may act on, so that an event past
	// the limit still gets its time and its index, and is still kept or dropped as it would be.
	reserve = 2_000
)

// Content adds to a document the fields that a log's own text names, such as the keys of its JSON.
// Unlike the names in rules nobody has checked them, so it cleans them and bounds their number and depth.
type Content struct {
	document   *Document
	added      int
	overflowed bool
}

// Reset starts the count again, for a document that has just been reset.
func (c *Content) Reset(d *Document) { *c = Content{document: d} }

// Overflowed says that the text named more than MaxContent fields, so that some may be missing.
func (c *Content) Overflowed() bool { return c.overflowed }

// Member gives the place in an object for log content of the given kind. Dots
// in the key nest. A key that would overwrite the document's origin, or put a
// value where an object is or the reverse, gains an underscore.
func (c *Content) Member(parent Field, key []byte, kind Kind) Field {
	if len(key) > 0 && len(key) <= maxKey && isSimple(key) {
		return c.slot(parent, key, kind)
	}
	for parent != nowhere {
		first, rest, nested := bytes.Cut(key, []byte("."))
		if nested && c.document.Depth(parent)+1 >= MaxDepth {
			first, nested = bytes.ReplaceAll(key, []byte("."), []byte("_")), false
		}
		if !nested {
			return c.slot(parent, cleanKey(first), kind)
		}
		parent, key = c.slot(parent, cleanKey(first), Object), rest
		c.document.Open(parent)
	}
	return nowhere
}

// FlatMember gives the place for a text in a flattened object, where the key can keep its dots.
func (c *Content) FlatMember(parent Field, key []byte) Field {
	return c.slot(parent, cleanKey(key), Text)
}

// isSimple says that a key has no dot to nest at, and nothing for cleanKey to change.
func isSimple(key []byte) bool {
	for _, b := range key {
		if b <= '.' && b != '-' || b >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// cleanKey gives a key that the engines take: short, valid UTF-8, not blank, and without the NUL that a flattened field refuses.
func cleanKey(key []byte) []byte {
	key = key[:min(len(key), maxKey)]
	if !utf8.Valid(key) {
		key = bytes.ToValidUTF8(key, []byte("\uFFFD"))
	}
	if !bytes.ContainsFunc(key, func(r rune) bool { return r > ' ' && !unicode.IsSpace(r) }) {
		return []byte("_")
	}
	if bytes.IndexByte(key, 0) >= 0 {
		return bytes.ReplaceAll(key, []byte{0}, []byte("_"))
	}
	return key
}

// Element adds a place for log content at the end of an array.
func (c *Content) Element(array Field) Field { return c.add(array, nil) }

func (c *Content) slot(parent Field, key []byte, kind Kind) Field {
	f, key := c.document.locate(parent, key, kind)
	if f == Root {
		return c.add(parent, key)
	}
	return f
}

// add gives the field that discards its value if there is no room for another.
func (c *Content) add(parent Field, key []byte) Field {
	if c.added >= MaxContent {
		c.overflowed = true
		if parent == nowhere || c.added >= MaxContent+reserve || !c.document.catalog.mayUse(key) {
			return nowhere
		}
	}
	c.added++
	return c.document.add(parent, key)
}
