package pipeline

import (
	"strings"
	"testing"
)

// The bar stands where the rotation is.
func TestPlainLinesAreKeptApartWhereTheStubShowsIt(t *testing.T) {
	for files, want := range map[string]bool{
		`{"msg":"one"}|Starting up`:              true,
		"line 20|line 21\n":                      true,
		"imported 9 rows|imported 120 rows of 7": true,

		`{"msg":"one"}|` + "\r\n":             false,
		`{"msg":"one|, two"}`:                 false,
		"the first half and |the second half": false,
		"word word word word |word word word": false,
		"xxxxxxxx|xxxxxxxx":                   false,
		"12 34|56 78":                         false,
	} {
		stub, line, _ := strings.Cut(files, "|")
		if got := new(pipeline).beginsFile([]byte(line), func() []byte { return []byte(stub) }); got != want {
			t.Errorf("%q gave %v", files, got)
		}
	}
}

func TestAnExceptionOfAnyNameFollowsItsRecordAcrossARotation(t *testing.T) {
	previous := func() []byte { return []byte("2027-01-03 10:00:00,000 ERROR failed") }
	for line, want := range map[string]bool{"com.shop.OutOfStock: none left": true, "com.shop.Main started": false} {
		if got := new(pipeline).rotation().InTrace([]byte(line), previous); got != want {
			t.Errorf("%q gave %v", line, got)
		}
	}
}
