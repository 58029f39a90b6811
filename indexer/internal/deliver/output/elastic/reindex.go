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
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/bulk"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// Reindexer copies documents from one index into another, as a promote does for those that its replay did not write.
type Reindexer struct {
	*cluster
	indices *Indices
	setup   *indexSetup
	writer  *bulk.Writer
}

// OpenMirror readies an index to take copies from another, and says whether that one exists.
// Until it is exchanged it keeps no tombstones, so that a shorter document can replace a longer.
func (r *Reindexer) OpenMirror(ctx context.Context, schema *route.Schema, index, from string) (exists bool, err error) {
	err = r.client.RetryTransient(ctx, func() *client.Failure {
		if f := r.setup.ensure(ctx, schema, index); f != nil {
			return f
		}
		in, f := r.indices.get(ctx, index)
		if f != nil {
			return f
		}
		switch old, f := r.indices.get(ctx, from); {
		case f == nil:
			fields := map[string]string{}
			exists = true
			old.Mappings.leaves("", fields)
			if f := r.inheritRules(ctx, in, old); f != nil {
				return f
			}
			if f := r.ignoreMalformed(ctx, in, fields); f != nil {
				return f
			}
			maps.DeleteFunc(fields, func(name, _ string) bool { return in.Mappings.typeOf(name) != "" })
			if f := r.setup.addFields(ctx, r.distribution(), fields, in); f != nil {
				return f
			}
		case !f.HasType("index_not_found_exception"):
			return f
		}
		return r.indices.putSettings(ctx, in, object{"index.gc_deletes": "-1"})
	})
	return exists, err
}

// inheritRules records the rules that wrote the old index in the new one, which gets their documents.
func (r *Reindexer) inheritRules(ctx context.Context, in, old *index) *client.Failure {
	all := slices.Compact(slices.Sorted(slices.Values(append(in.rules(), old.rules()...))))
	if len(all) == len(in.rules()) {
		return nil
	}
	meta := object{}
	maps.Copy(meta, in.Mappings.Meta)
	meta[rulesKey] = all
	return r.indices.putMapping(ctx, in, object{"_meta": meta})
}

// ignoreMalformed lets documents in whole whose values do not fit a field's new type. The engine then leaves only that value unsearchable.
func (r *Reindexer) ignoreMalformed(ctx context.Context, in *index, old map[string]string) *client.Failure {
	now := map[string]string{}
	in.Mappings.leaves("", now)
	for name, kind := range now {
		if was := old[name]; was == "" || was == kind || !slices.Contains([]string{"long", "integer", "double", "date", "geo_point"}, kind) {
			continue
		}
		f := r.indices.putMapping(ctx, in, object{"properties": object{name: object{"type": kind, "ignore_malformed": true}}})
		if f != nil && f.Class != client.Misfit { // the user's own mapping may forbid it
			return f
		}
	}
	return nil
}

// leaves lists the fields of the types that rules can give.
func (m *fieldMapping) leaves(path string, fields map[string]string) {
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
func (r *Reindexer) Mirror(ctx context.Context, index string, documents []output.Document) error {
	for i := range documents {
		documents[i].Source = fromRawText(documents[i].Source)
	}
	refusals, err := r.write(ctx, index, documents)
	if err != nil {
		return err
	}
	var plain []output.Document
	for _, refusal := range refusals {
		d := documents[refusal.Op]
		if refusal.Misfit {
			r.warn(fmt.Sprintf("Index %s has other fields than some documents that are copied into it; it holds those as JSON in message, with the reason in error.message, and --undo restores them", index))
			d.Source = asRawText(d.Source, copiedAsText+refusal.Reason)
		}
		plain = append(plain, d)
	}
	refusals, err = r.write(ctx, index, plain)
	if len(refusals) > 0 {
		return fmt.Errorf("index %s refused a copy of the document %s: %s", index, plain[refusals[0].Op].ID, refusals[0].Reason)
	}
	return err
}

func (r *Reindexer) write(ctx context.Context, index string, documents []output.Document) ([]output.Refusal, error) {
	var b output.Batch
	for _, d := range documents {
		a := bulk.Action{Index: index, ID: d.ID, Version: &d.Version, VersionType: "external_gte"}
		if d.Source == nil {
			bulk.Add(&b, "delete", a, nil)
		} else {
			bulk.Add(&b, "index", a, bytes.ReplaceAll(d.Source, []byte("\n"), []byte(" ")))
		}
	}
	return r.writer.Write(ctx, &b, bulk.Policy{EnsureIndex: func(string) *client.Failure { return nil }})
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
	kept := keepBase("", document.Decode(source))
	kept["message"] = string(source)
	kept["error"] = object{"message": reason}
	plain, _ := json.Marshal(kept)
	return plain
}

func keepBase(parent string, fields object) object {
	kept := object{}
	for name, value := range fields {
		if inner, nested := value.(object); baseFields[parent+name] != "" {
			kept[name] = value
		} else if nested {
			inner = keepBase(parent+name+".", inner)
			if len(inner) > 0 {
				kept[name] = inner
			}
		}
	}
	return kept
}
