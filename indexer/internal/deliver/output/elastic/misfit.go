package elastic

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// nameMisfitKeys fills in the refusals' Keys. The engine names only a document's first fault, so the rest are found by its mapping.
func (s *Sink) nameMisfitKeys(ctx context.Context, batch *output.Batch, refusals []output.Refusal) error {
	mappings := map[string]*fieldMapping{}
	for i := range refusals {
		refusal := &refusals[i]
		if !refusal.Misfit {
			continue
		}
		index := batch.Ops[refusal.Op].Index
		if _, read := mappings[index]; !read {
			mappings[index] = s.readMapping(ctx, index)
		}
		if mapping := mappings[index]; mapping != nil {
			refusal.Keys = misfitKeys(document.Decode(batch.Source(refusal.Op)), mapping, refusal.Reason)
		}
	}
	if len(mappings) == 0 {
		return nil
	}
	return context.Cause(ctx)
}

// readMapping gives nil if the engine will not show it.
func (s *Sink) readMapping(ctx context.Context, name string) (mapping *fieldMapping) {
	_ = s.client.RetryTransient(ctx, func() *client.Failure {
		in, f := s.indices.get(ctx, name)
		if f == nil {
			mapping = &in.Mappings
		}
		return f
	})
	return mapping
}

var (
	noNewFields = regexp.MustCompile(`Limit of total fields|^strict_dynamic_mapping_exception`)
	blamedField = regexp.MustCompile(`(?:field|mapper|mapping|mapping for) \[([^\]]+)\]`)
)

// misfitKeys gives the dotted names of the keys that keep a document out of an index. An array counts as one key.
func misfitKeys(tree document.Tree, mapping *fieldMapping, reason string) []string {
	judge := fitJudge{full: noNewFields.MatchString(reason)}
	keys := slices.DeleteFunc(judge.misfits(nil, "", tree, mapping), isIndispensable)
	blamed := blamedField.FindStringSubmatch(reason)
	if len(keys) > 0 || blamed == nil {
		return keys
	}
	// The blamed field may lie in an array, or in a flattened object.
	for _, name := range append(parentsOf(blamed[1]), blamed[1]) {
		parent, key := document.Find(tree, name)
		if _, isObject := parent[key].(document.Tree); parent != nil && (!isObject || name == blamed[1]) && !isIndispensable(name) {
			return []string{name}
		}
	}
	return nil
}

// isIndispensable says whether the name is, or holds, a field by which documents are found and verified.
func isIndispensable(name string) bool {
	for base := range baseFields {
		if base == name && baseFields[base] != "object" || strings.HasPrefix(base, name+".") {
			return true
		}
	}
	return false
}

// fitJudge foresees what the engine makes of one document. Where it cannot tell, it takes a value to fit.
type fitJudge struct {
	// full says that the index takes no new field.
	full bool
	// added are the fields that the document's earlier values would add, by their dotted names.
	added map[string]*fieldMapping
}

func (j *fitJudge) misfits(keys []string, parent string, tree document.Tree, mapping *fieldMapping) []string {
	for key, value := range tree {
		field := mapping.Properties[key]
		if inner, isObject := value.(document.Tree); isObject && (field.isObject() || field == nil && !j.full) {
			keys = j.misfits(keys, parent+key+".", inner, cmp.Or(field, &fieldMapping{}))
		} else if !j.fits(parent+key, value, field) {
			keys = append(keys, parent+key)
		}
	}
	return keys
}

func (m *fieldMapping) isObject() bool {
	return m != nil && (m.Type == "" || m.Type == "object" || m.Type == "nested")
}

// fits takes nil for a field that is not mapped.
func (j *fitJudge) fits(name string, value any, field *fieldMapping) bool {
	if elements, isArray := value.([]any); isArray {
		return !slices.ContainsFunc(elements, func(element any) bool { return !j.fits(name, element, field) })
	}
	if field == nil {
		return !j.full && j.fitsNewField(name, value)
	}
	if inner, isObject := value.(document.Tree); isObject && field.isObject() {
		return len(j.misfits(nil, name+".", inner, field)) == 0
	}
	return field.takes(value)
}

// fitsNewField finds an array whose elements have different types, which the engines refuse while the field is new.
func (j *fitJudge) fitsNewField(name string, value any) bool {
	var kind string
	switch value.(type) {
	case string:
		kind = "keyword"
	case json.Number:
		kind = "double"
	case bool:
		kind = "boolean"
	}
	if j.added == nil {
		j.added = map[string]*fieldMapping{}
	}
	j.added[name] = cmp.Or(j.added[name], &fieldMapping{Type: kind})
	return j.added[name].Type == kind && j.fits(name, value, j.added[name])
}

// takes says whether a field that holds no other fields takes a value that is no array.
func (m *fieldMapping) takes(value any) bool {
	_, isObject := value.(document.Tree)
	text, isText := value.(string)
	switch m.Type {
	case "", "object", "nested", "flattened", "flat_object":
		return isObject
	case "keyword", "text", "ip", "date":
		return !isObject
	case "boolean":
		return value == true || value == false || isText && (text == "true" || text == "false" || text == "")
	case "long", "integer", "short", "byte", "double", "float":
		_, isNumber := value.(json.Number)
		_, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		return isNumber || isText && (err == nil || text == "") || m.IgnoreMalformed && !isObject
	}
	return true
}
