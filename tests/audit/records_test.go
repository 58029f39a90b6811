package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestRecordsExcuseOnlyAnUncertainEnd(t *testing.T) {
	var records Records
	records.Add("web-1", []string{"a", "b\n\tat b", "c", "d\n\tat d"}, 2)
	for messages, want := range map[string]string{
		"a|b\n\tat b|c|d\n\tat d": "4 events, 4 documents: 0 lost, 0 doubled, 0 split, 0 altered, 0 foreign",
		"a|b\n\tat b":             "2 events, 2 documents: 0 lost, 0 doubled, 0 split, 0 altered, 0 foreign",
		"a|b\n\tat b|c|d":         "4 events, 4 documents: 0 lost, 0 doubled, 0 split, 0 altered, 0 foreign",
		"a":                       "2 events, 1 documents: 1 lost, 0 doubled, 0 split, 0 altered, 0 foreign",
		"a|b\n\tat b|d\n\tat d":   "4 events, 3 documents: 1 lost, 0 doubled, 0 split, 0 altered, 0 foreign",
		"a|b\n\tat b|c|c":         "3 events, 4 documents: 0 lost, 1 doubled, 0 split, 0 altered, 0 foreign",
		"a|b|\tat b":              "2 events, 3 documents: 0 lost, 0 doubled, 1 split, 0 altered, 1 foreign",
		"a|b\n\tat x":             "2 events, 2 documents: 0 lost, 0 doubled, 0 split, 1 altered, 0 foreign",
	} {
		var documents []Document
		for message := range strings.SplitSeq(messages, "|") {
			documents = append(documents, Document{Source: fmt.Appendf(nil, `{"host":{"name":"web-1"},"message":%q}`, message)})
		}
		if result, excused := records.Check(slices.Values(documents)); !strings.HasPrefix(result.String(), want) || result.Events+excused != 4 {
			t.Errorf("%q: %v, and %d excused", messages, result, excused)
		}
	}
}
