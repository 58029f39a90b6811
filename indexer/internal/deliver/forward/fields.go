package forward

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// fields are those that the conditions name. Their values are read back from each document's JSON, since a
// pipeline keeps apart only the fields that its own rules name. So a condition sees just what a consumer would.
type fields struct {
	// catalog has one numbered field for each name, which spares the names the limits that a pipeline's rules are under.
	catalog *document.Catalog
	// byName also has the objects on the way to each name. Those that no condition names are document.Root.
	byName map[string]document.Field
	// named counts the fields of the catalog, and outermost the keys of byName that have no dot.
	named, outermost int
}

func newFields() *fields {
	return &fields{catalog: document.NewCatalog(), byName: map[string]document.Field{}}
}

// resolve implements condition.Resolver.
func (f *fields) resolve(name string) (document.Field, error) {
	if field := f.byName[name]; field != document.Root {
		return field, nil
	}
	keys := strings.Split(name, ".")
	if slices.Contains(keys, "") {
		return document.Root, fmt.Errorf("%q is not a field name; write names with dots between them, as in http.response.status_code", name)
	}
	if _, known := f.byName[keys[0]]; !known {
		f.outermost++
	}
	for n := 1; n < len(keys); n++ {
		object := strings.Join(keys[:n], ".")
		if _, known := f.byName[object]; !known {
			f.byName[object] = document.Root
		}
	}
	f.named++
	field, err := f.catalog.Readable(strconv.Itoa(f.named))
	f.byName[name] = field
	return field, err
}

// fieldReader picks the fields out of one document at a time.
type fieldReader struct {
	*fields
	json   jx.Decoder
	values document.Document
	name   []byte // of the member in hand
	// unseen counts the outermost fields that may still come.
	unseen int
}

// read gives values that share the memory of source, and last until the next call.
func (r *fieldReader) read(source []byte) *document.Document {
	r.values.Reset(r.catalog)
	r.unseen = r.outermost
	r.json.ResetBytes(source)
	r.name = r.name[:0]
	_ = r.readMembers() // The renderer's JSON is valid.
	return &r.values
}

// readMembers stops as soon as the rest of the document is of no concern.
func (r *fieldReader) readMembers() error {
	parent := len(r.name)
	members, err := r.json.ObjIter()
	for err == nil && r.unseen > 0 && members.Next() {
		r.name = append(r.name[:parent], members.Key()...)
		field, wanted := r.byName[string(r.name)]
		if !wanted {
			err = r.json.Skip()
			continue
		}
		err = r.readValue(field)
		if parent == 0 {
			r.unseen--
		}
	}
	return err
}

func (r *fieldReader) readValue(field document.Field) error {
	switch next := r.json.Next(); {
	case next == jx.Object:
		r.values.Open(field)
		r.name = append(r.name, '.')
		return r.readMembers()
	case field == document.Root:
		return r.json.Skip()
	case next == jx.Array:
		r.values.OpenArray(field)
		return r.json.Arr(func(*jx.Decoder) error { return r.readScalar(field, r.values.Append) })
	}
	return r.readScalar(field, r.values.Set)
}

// readScalar passes over anything but a text, a number or a boolean.
func (r *fieldReader) readScalar(field document.Field, keep func(document.Field, document.Kind, []byte)) (err error) {
	var value []byte
	switch r.json.Next() {
	case jx.String:
		value, err = r.json.StrBytes()
	case jx.Number, jx.Bool:
		value, err = r.json.Raw()
	default:
		return r.json.Skip()
	}
	keep(field, document.Text, value)
	return err
}
