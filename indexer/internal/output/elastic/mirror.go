package elastic

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/output"
)

// OpenMirror readies an index to take copies from another, and says whether that one exists.
// Until it is exchanged it keeps no tombstones, so that a shorter document can replace a longer.
func (o *Output) OpenMirror(ctx context.Context, schema *output.Schema, index, from string) (exists bool, err error) {
	err = o.patiently(ctx, func() *fault {
		if f := o.ensureIndex(ctx, schema, index); f != nil {
			return f
		}
		in, f := o.readIndex(ctx, index)
		if f != nil {
			return f
		}
		switch old, f := o.readIndex(ctx, from); {
		case f == nil:
			fields := map[string]string{}
			exists = true
			old.Mappings.leaves("", fields)
			maps.DeleteFunc(fields, func(name, _ string) bool { return in.Mappings.typeOf(name) != "" })
			if f = o.addFields(ctx, o.cluster.flavour(), &output.Schema{Fields: fields}, in); f != nil {
				return f
			}
		case !f.is("index_not_found_exception"):
			return f
		}
		return o.putSettings(ctx, in, object{"index.gc_deletes": "-1"})
	})
	return exists, err
}

// leaves lists the fields of the types that rules can give.
func (m *mapped) leaves(path string, fields map[string]string) {
	switch m.Type {
	case "flattened", "flat_object":
		fields[path] = "object"
	case "keyword", "text", "long", "integer", "double", "boolean", "date", "ip", "geo_point":
		fields[path] = m.Type
	}
	for name, field := range m.Properties {
		field.leaves(strings.TrimPrefix(path+"."+name, "."), fields)
	}
}

// Mirror writes documents into an index at their own versions, and deletes those with no source.
func (o *Output) Mirror(ctx context.Context, index string, documents []output.Document) error {
	refusals, err := o.mirror(ctx, index, documents)
	var plain []output.Document
	for _, refusal := range refusals {
		d := documents[refusal.Op]
		if refusal.Misfit {
			d.Source = asRawText(d.Source, refusal.Reason)
		}
		plain = append(plain, d)
	}
	if err == nil {
		refusals, err = o.mirror(ctx, index, plain)
	}
	if len(refusals) > 0 {
		return fmt.Errorf("index %s refused a copy of the document %s: %s", index, plain[refusals[0].Op].ID, refusals[0].Reason)
	}
	return err
}

func (o *Output) mirror(ctx context.Context, index string, documents []output.Document) ([]output.Refusal, error) {
	var b output.Batch
	for _, d := range documents {
		verb := "index"
		if d.Source == nil {
			verb = "delete"
		}
		line, _ := json.Marshal(map[string]action{verb: {Index: index, ID: d.ID, Version: &d.Version, VersionType: "external_gte"}})
		if b.Body = append(append(b.Body, line...), '\n'); d.Source != nil {
			b.Body = append(append(b.Body, bytes.ReplaceAll(d.Source, []byte("\n"), []byte(" "))...), '\n')
		}
		b.Ops = append(b.Ops, output.Op{Index: index, End: len(b.Body), Delete: d.Source == nil})
	}
	d := &delivery{Output: o, batch: &b, ensure: func(string) *fault { return nil }}
	err := d.run(ctx)
	return d.refusals, err
}

// asRawText keeps a document's base fields, and makes all of it the message.
func asRawText(source []byte, reason string) []byte {
	var whole object
	decoder := json.NewDecoder(bytes.NewReader(source))
	decoder.UseNumber()
	_ = decoder.Decode(&whole) // the engine has parsed it
	kept := keepBase("", whole)
	kept["message"], kept["error"] = string(source), object{"message": reason}
	plain, _ := json.Marshal(kept)
	return plain
}

func keepBase(parent string, fields object) object {
	kept := object{}
	for name, value := range fields {
		if inner, nested := value.(object); baseFields[parent+name] != "" {
			kept[name] = value
		} else if nested {
			if inner = keepBase(parent+name+".", inner); len(inner) > 0 {
				kept[name] = inner
			}
		}
	}
	return kept
}
