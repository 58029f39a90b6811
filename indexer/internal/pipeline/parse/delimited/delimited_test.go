package delimited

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
		if got := Length([]byte(text+"\nnext"), ','); got != len(text) && !strings.Contains(text, `\`) {
			t.Fatalf("the record ends at %d", got)
		}
		var r Record
		err = r.Split([]byte(text), ',', len(records[0]))
		if err != nil || !slices.EqualFunc(r.Cells, records[0], func(got []byte, want string) bool {
			return string(got) == want || string(got) == strings.Trim(want, " ")
		}) {
			t.Fatalf("got %q, %v; want %q", r.Cells, err, records[0])
		}
	})
}
