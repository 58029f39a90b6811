package step

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
)

func FuzzRecordAgreesWithEncodingCSV(f *testing.F) {
	f.Add(`a,"b ""c"", d",,""`)
	f.Add("\"a\nb\",\"\"\"\",")
	f.Fuzz(func(t *testing.T, text string) {
		records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		if err != nil || len(records) != 1 || strings.Contains(text, "\r") || strings.Trim(text, "\n") != text {
			return
		}
		var e Event
		err = e.splitRecord([]byte(text), ',', len(text)+2)
		if err != nil || !slices.EqualFunc(e.cells, records[0], func(got []byte, want string) bool {
			return string(got) == want || string(got) == strings.Trim(want, " ")
		}) {
			t.Fatalf("got %q, %v; want %q", e.cells, err, records[0])
		}
	})
}
