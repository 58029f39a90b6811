package timestamp

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

// readAs gives the time in UTC, and holds the format's regexp to whatever the format reads.
func readAs(t *testing.T, layout, text string) (string, error) {
	t.Helper()
	format, err := Compile(layout)
	if err != nil {
		t.Fatal(err)
	}
	got, err := new(Reader).ParseAny([]Format{format}, []byte(text), time.UTC, at(t, "2027-01-01T00:00:00Z"))
	if err == nil && !regexp.MustCompile("^"+format.Regexp()+"$").MatchString(text) {
		t.Errorf("the regexp of %s does not match %s", layout, text)
	}
	return got.UTC().Format("2006-01-02 15:04:05.000"), err
}

func TestNamesOfEveryLocale(t *testing.T) {
	locales, err := os.ReadFile("testdata/names.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(string(locales)), "\n")[1:] {
		words := strings.Fields(line)
		for i, name := range words[2:] {
			layout, text, want := "dd-MMM-yyyy", "15-"+name+"-2026", fmt.Sprintf("2026-%02d-15", i+1)
			if words[1] == "EEE" {
				layout, text, want = "EEE, yyyy-MM-dd", name+", 2026-11-01", "2026-11-01"
			}
			for _, text := range []string{text, strings.ToUpper(text)} {
				if got, err := readAs(t, layout, text); err != nil || !strings.HasPrefix(got, want) {
					t.Errorf("%s in %s: got %s, %v", text, words[0], got, err)
				}
			}
		}
	}
}

func TestNamesDotsAndMilliseconds(t *testing.T) {
	for _, c := range []struct{ layout, text, want string }{
		{"dd.MMM.yyyy", "15.Dez.2026", "2026-12-15 00:00:00.000"},
		{"dd.MMM.yyyy", "15.Dez..2026", "2026-12-15 00:00:00.000"},
		{"MMM. d yyyy", "Dec. 1 2026", "2026-12-01 00:00:00.000"},
		{"%d/%b/%Y", "15/févr./2026", "2026-02-15 00:00:00.000"},
		{"d MMMM yyyy", "15 AOUT 2026", "2026-08-15 00:00:00.000"},
		{"d MMM yyyy", "15 Mrz 2026", "2026-03-15 00:00:00.000"},
		{"d MMM yyyy", "15 mar 2026", "2026-03-15 00:00:00.000"},
		{"d MMM yyyy", "15 marras 2026", "2026-11-15 00:00:00.000"},
		{"d MMM yyyy", "15 jui 2026", ""}, // June or July
		{"d MMM yyyy", "15 ma 2026", ""},
		{"d MMM yyyy", "15 Marsch 2026", ""},
		{"MMM dd, yyyy h:mm a", "ene 09, 2026 3:06 P.\u00a0M.", "2026-01-09 15:06:00.000"},
		{"MMM dd, yyyy h:mm a", "jan. 09, 2026 12:06 FM", "2026-01-09 00:06:00.000"},
		{"MMM dd, yyyy h:mm a", "jan. 09, 2026 3:06 DA TARDE", "2026-01-09 15:06:00.000"},
		{"yyyyMMdd-HH:mm:ss:SSS", "20261223-22:15:29:8", "2026-12-23 22:15:29.008"},
		{"yyyyMMdd-HH:mm:ss:SSS", "20261223-22:15:29:80", "2026-12-23 22:15:29.080"},
		{"yyyyMMdd-H:m:s:S", "20261223-2:5:9:8", "2026-12-23 02:05:09.008"},
		{"yyyyMMdd-H:m:s:S", "20261223-2:5:9:800", "2026-12-23 02:05:09.800"},
		{"yyyy-MM-dd HH:mm:ss.S", "2026-12-23 22:15:29.8", "2026-12-23 22:15:29.800"},
		{"yyyy-MM-dd HH:mm:ss.S", "2026-12-23 22:15:29.80", "2026-12-23 22:15:29.080"},
		{"yyyy-MM-dd HH:mm:ss.SSS", "2026-12-23 22:15:29.8", ""},
		{"%F %T.%-L", "2026-12-23 22:15:29.8", "2026-12-23 22:15:29.008"},
	} {
		if got, err := readAs(t, c.layout, c.text); (err != nil) != (c.want == "") || (err == nil && got != c.want) {
			t.Errorf("%s as %s: got %s, %v", c.text, c.layout, got, err)
		}
	}
}

func TestUnpaddedMillisecondsAreNotTakenForTheLastFraction(t *testing.T) {
	var reader Reader
	formats, read := []Format{mustJava("HH:mm:ss:SSS")}, at(t, "2027-01-01T00:00:00Z")
	for _, want := range []int{8, 9, 10, 99, 100, 101, 7} {
		if got, err := reader.ParseAny(formats, fmt.Append(nil, "22:15:29:", want), time.UTC, read); err != nil || got.Nanosecond() != want*1e6 {
			t.Errorf("%d: got %v, %v", want, got, err)
		}
	}
}

// A search for a zone allocates, so none shows that there was no search.
func TestAMisspeltZoneIsSearchedForOnce(t *testing.T) {
	var reader Reader
	text, read := []byte("2026-12-01 08:00:00 Europe/Pariss"), at(t, "2027-01-01T00:00:00Z")
	count := testing.AllocsPerRun(10, func() {
		if _, err := reader.ParseAny(Usual, text, time.UTC, read); !errors.Is(err, errAbbreviation) {
			t.Errorf("got %v", err)
		}
	})
	if count > 0 {
		t.Errorf("%v allocations for each time", count)
	}
}
