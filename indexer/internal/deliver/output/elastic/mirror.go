package elastic

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// OpenMirror readies an index to take copies from another, and says whether that one exists.
// Until it is exchanged it keeps no tombstones, so that a shorter document can replace a longer.
func (o *Engine) OpenMirror(ctx context.Context, schema *route.Schema, index, from string) (exists bool, err error) {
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
			if f = o.inheritRules(ctx, in, old); f != nil {
				return f
			}
			if f = o.tolerate(ctx, in, fields); f != nil {
				return f
			}
			maps.DeleteFunc(fields, func(name, _ string) bool { return in.Mappings.typeOf(name) != "" })
			if f = o.addFields(ctx, o.cluster.flavour(), &route.Schema{Fields: fields}, in); f != nil {
				return f
			}
		case !f.is("index_not_found_exception"):
			return f
		}
		return o.putSettings(ctx, in, object{"index.gc_deletes": "-1"})
	})
	return exists, err
}

// inheritRules records the rules that wrote the old index in the new one, which gets their documents.
func (o *Engine) inheritRules(ctx context.Context, in, old *index) *fault {
	all := slices.Compact(slices.Sorted(slices.Values(append(in.rules(), old.rules()...))))
	if len(all) == len(in.rules()) {
		return nil
	}
	meta := object{}
	maps.Copy(meta, in.Mappings.Meta)
	meta[rulesKey] = all
	return o.putMapping(ctx, in, object{"_meta": meta})
}

// RulesOf gives the hashes of the rules that have written to an index.
func (o *Engine) RulesOf(ctx context.Context, name string) (hashes []string, err error) {
	err = o.patiently(ctx, func() *fault {
		in, f := o.readIndex(ctx, name)
		if f == nil {
			hashes = in.rules()
		} else if f.is("index_not_found_exception") {
			return nil
		}
		return f
	})
	return hashes, err
}

func (in *index) rules() (hashes []string) {
	recorded, _ := in.Mappings.Meta[rulesKey].([]any)
	for _, hash := range recorded {
		hashes = append(hashes, fmt.Sprint(hash))
	}
	return hashes
}

// tolerate lets documents in whole whose values do not fit a field's new type. The engine then leaves only that value unsearchable.
func (o *Engine) tolerate(ctx context.Context, in *index, old map[string]string) *fault {
	now := map[string]string{}
	in.Mappings.leaves("", now)
	for name, kind := range now {
		if was := old[name]; was == "" || was == kind || !slices.Contains([]string{"long", "integer", "double", "date", "geo_point"}, kind) {
			continue
		}
		f := o.putMapping(ctx, in, object{"properties": object{name: object{"type": kind, "ignore_malformed": true}}})
		if f != nil && f.verdict != misfit { // the user's own mapping may forbid it
			return f
		}
	}
	return nil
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
func (o *Engine) Mirror(ctx context.Context, index string, documents []output.Document) error {
	for i := range documents {
		documents[i].Source = fromRawText(documents[i].Source)
	}
	refusals, err := o.mirror(ctx, index, documents)
	if err != nil {
		return err
	}
	var plain []output.Document
	for _, refusal := range refusals {
		d := documents[refusal.Op]
		if refusal.Misfit {
			o.warn(fmt.Sprintf("Index %s has other fields than some documents that are copied into it; it holds those as JSON in message, with the reason in error.message, and --undo restores them", index))
			d.Source = asRawText(d.Source, copiedAsText+refusal.Reason)
		}
		plain = append(plain, d)
	}
	if refusals, err = o.mirror(ctx, index, plain); len(refusals) > 0 {
		return fmt.Errorf("index %s refused a copy of the document %s: %s", index, plain[refusals[0].Op].ID, refusals[0].Reason)
	}
	return err
}

func (o *Engine) mirror(ctx context.Context, index string, documents []output.Document) ([]output.Refusal, error) {
	var b output.Batch
	for _, d := range documents {
		a := action{Index: index, ID: d.ID, Version: &d.Version, VersionType: "external_gte"}
		if d.Source == nil {
			addOperation(&b, "delete", a, nil)
		} else {
			addOperation(&b, "index", a, bytes.ReplaceAll(d.Source, []byte("\n"), []byte(" ")))
		}
	}
	d := &delivery{Engine: o, batch: &b, ensure: func(string) *fault { return nil }}
	err := d.run(ctx)
	return d.refusals, err
}

const copiedAsText = "copied as text: "

// fromRawText reverses asRawText, since the next index may take the document as it was. It leaves any other alone.
func fromRawText(source []byte) []byte {
	var text struct {
		Message string
		Error   struct{ Message string }
	}
	if bytes.Contains(source, []byte(copiedAsText)) && json.Unmarshal(source, &text) == nil &&
		bytes.Equal(source, asRawText([]byte(text.Message), text.Error.Message)) {
		return []byte(text.Message)
	}
	return source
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
