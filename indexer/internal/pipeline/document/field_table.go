package document

import (
	"bytes"
	"hash/maphash"
	"maps"
)

// fewDynamic is as many dynamic fields as are quicker to search than to index.
const fewDynamic = 48

// dynamicField is a field that only this event has, such as a key of its JSON. An array's element has no key.
type dynamicField struct {
	key    []byte
	parent Field
	depth  int
}

// keySet tells at a glance that most keys are not among those added, which is the usual answer for a key of log content.
type keySet uint64

// keySetOf gives the set of one key. An array's element has none, and is never looked for.
func keySetOf(key []byte) keySet {
	if len(key) == 0 {
		return 0
	}
	return 1 << ((uint(key[0]) + 3*uint(key[len(key)-1]) + 7*uint(len(key))) % 64)
}

// fieldTable knows the key and the parent of each field of one document.
// The catalog's fields have the first numbers, and the dynamic ones follow.
type fieldTable struct {
	catalog *Catalog
	dynamic []dynamicField
	keys    keySet           // of the dynamic fields
	index   map[uint64]Field // of the dynamic fields, once there are more than a few
}

func (t *fieldTable) reset(catalog *Catalog) {
	t.catalog = catalog
	t.dynamic = t.dynamic[:0]
	t.keys = 0
	if len(t.index) > 0 {
		clear(t.index)
	}
}

func (t *fieldTable) fill(from *fieldTable) {
	t.dynamic = append(t.dynamic, from.dynamic...)
	t.keys = from.keys
	if len(from.index) == 0 {
		return
	}
	if t.index == nil {
		t.index = map[uint64]Field{}
	}
	maps.Copy(t.index, from.index)
}

// Depth is the number of objects and arrays around the field.
func (t *fieldTable) Depth(f Field) int {
	if known := len(t.catalog.entries); int(f) >= known {
		return t.dynamic[int(f)-known].depth
	}
	return t.catalog.entries[f].depth
}

// Named says whether a rule names the field.
func (t *fieldTable) Named(f Field) bool {
	return int(f) < len(t.catalog.entries) && t.catalog.entries[f].used
}

func (t *fieldTable) keyAndParent(f Field) ([]byte, Field) {
	if known := len(t.catalog.entries); int(f) >= known {
		e := &t.dynamic[int(f)-known]
		return e.key, e.parent
	}
	return t.catalog.entries[f].key, t.catalog.entries[f].parent
}

// find gives the member of an object that has the key, or Root if there is none.
func (t *fieldTable) find(parent Field, key []byte) Field {
	entries, wanted := t.catalog.entries, keySetOf(key)
	if int(parent) < len(entries) && entries[parent].childKeys&wanted != 0 {
		for _, child := range entries[parent].children {
			if other := entries[child].key; len(other) == len(key) && other[0] == key[0] && bytes.Equal(other, key) {
				return child
			}
		}
	}
	if t.keys&wanted == 0 {
		return Root
	}
	if len(t.dynamic) > fewDynamic {
		return t.index[hash(parent, key)]
	}
	for i := range t.dynamic {
		if e := &t.dynamic[i]; e.parent == parent && len(e.key) == len(key) && bytes.Equal(e.key, key) {
			return Field(len(entries) + i)
		}
	}
	return Root
}

var seed = maphash.MakeSeed()

func hash(parent Field, key []byte) uint64 { return maphash.Bytes(seed, key) + uint64(parent) }

// addDynamic gives the next number to a new field. It fills the field in where it lies, which is quicker than copying one there.
func (t *fieldTable) addDynamic(parent Field, key []byte) {
	depth := t.Depth(parent) + 1
	t.dynamic = append(t.dynamic, dynamicField{})
	field := &t.dynamic[len(t.dynamic)-1]
	field.key = key
	field.parent = parent
	field.depth = depth
	t.keys |= keySetOf(key)
	if len(t.dynamic) > fewDynamic {
		t.updateIndex()
	}
}

// updateIndex adds the latest field to the index, or all fields if the latest is the first to need an index.
func (t *fieldTable) updateIndex() {
	from := len(t.dynamic) - 1
	if from == fewDynamic {
		from = 0
	}
	if t.index == nil {
		t.index = map[uint64]Field{}
	}
	for i, e := range t.dynamic[from:] {
		if len(e.key) > 0 {
			t.index[hash(e.parent, e.key)] = Field(len(t.catalog.entries) + from + i)
		}
	}
}
