package document

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Demoted is the flattened field that holds, under their dotted names, the keys that did not fit an index's mapping.
const Demoted = "misfit"

// Tree is a document's JSON, decoded, with its numbers as they were written.
type Tree = map[string]any

// Decode gives nil for what is no JSON object.
func Decode(source []byte) (tree Tree) {
	decoder := json.NewDecoder(bytes.NewReader(source))
	decoder.UseNumber()
	_ = decoder.Decode(&tree)
	return tree
}

// Find gives the object that holds a dotted name, and the name's last part. It gives nil if there is no such key.
func Find(tree Tree, name string) (parent Tree, key string) {
	for {
		key, rest, nested := strings.Cut(name, ".")
		value, has := tree[key]
		if !has {
			return nil, ""
		}
		if !nested {
			return tree, key
		}
		tree, _ = value.(Tree)
		name = rest
	}
}

// AppendDemoted appends a document with the named keys moved into Demoted. The reason
// becomes error.message unless the document has one, so that no field of the event is lost.
func AppendDemoted(dst, source []byte, names []string, reason string) []byte {
	tree, moved := Decode(source), Tree{}
	// The names are sorted, inner ones first, so that the result does not depend on the order in which they were found.
	for _, name := range slices.Backward(slices.Sorted(slices.Values(names))) {
		if parent, key := Find(tree, name); parent != nil {
			moved[name] = parent[key]
			delete(parent, key)
		}
	}
	maps.Copy(openObject(tree, Demoted), moved)
	if failure := openObject(tree, "error"); failure["message"] == nil {
		failure["message"] = reason
	}
	out := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(tree) // It was decoded from JSON.
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// openObject gives the object at a key. A value that stands there moves inside it, under the same key.
func openObject(tree Tree, key string) Tree {
	object, isObject := tree[key].(Tree)
	if !isObject {
		object = Tree{}
		if value, has := tree[key]; has {
			object[key] = value
		}
		tree[key] = object
	}
	return object
}
