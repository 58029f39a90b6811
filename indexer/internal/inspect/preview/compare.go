package preview

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// fields maps a document's dotted names to their values, as JSON.
type fields map[string]string

// ignoredFields depend on where a sample lies and how it was saved, not on the rules.
var ignoredFields = []string{"event.created", "event.dataset", "host.name", "host.ip", "log.file.path", "log.file.id", "log.offset"}

// decodeDocuments reads what AppendLine wrote, also after an editor has reformatted it or added a BOM.
func decodeDocuments(raw []byte) (documents []fields, err error) {
	decoder := json.NewDecoder(transform.NewReader(bytes.NewReader(raw), unicode.BOMOverride(transform.Nop)))
	decoder.UseNumber()
	for decoder.More() {
		var line struct {
			Index  string         `json:"_index"`
			Source map[string]any `json:"_source"`
		}
		if err := decoder.Decode(&line); err != nil {
			return nil, fmt.Errorf("document %d: %w", len(documents)+1, err)
		}
		f := fields{"_index": line.Index}
		f.add("", line.Source)
		documents = append(documents, f)
	}
	return documents, nil
}

func (f fields) add(prefix string, object map[string]any) {
	for key, value := range object {
		if inner, ok := value.(map[string]any); ok && len(inner) > 0 {
			f.add(prefix+key+".", inner)
			continue
		}
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(value) // It was decoded from JSON, so it encodes.
		f[prefix+key] = strings.TrimSpace(text.String())
	}
}

// compare names the first few fields that differ.
func compare(expected, actual []fields) error {
	const most = 10
	var faults []error
	if len(expected) != len(actual) {
		faults = append(faults, fmt.Errorf("expected %d documents, got %d", len(expected), len(actual)))
	}
	for i := 0; i < min(len(expected), len(actual)) && len(faults) < most; i++ {
		both := maps.Clone(expected[i])
		maps.Copy(both, actual[i])
		for _, name := range slices.Sorted(maps.Keys(both)) {
			if want, got := expected[i][name], actual[i][name]; want != got && !slices.Contains(ignoredFields, name) {
				faults = append(faults, fmt.Errorf("document %d, %s: expected %.200s, got %.200s", i+1, name, cmp.Or(want, "nothing"), cmp.Or(got, "nothing")))
			}
		}
	}
	return errors.Join(faults...)
}
