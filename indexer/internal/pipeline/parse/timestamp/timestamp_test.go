package timestamp

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func at(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestUsualFormats(t *testing.T) {
	for _, c := range []struct {
		text, zone, read, want string
		fault                  error
	}{
		{text: "2025-06-01 12:00:00", zone: "Asia/Shanghai", want: "2025-06-01T04:00:00Z"},
		{text: "2025-06-01 12:00:00", zone: "Mars/Olympus", fault: errNoZone},
		{text: "2025-06-01 12:00:00 QQT", fault: errAbbreviation},
		{text: "2025-06-01 12:00:00 CST", fault: errAbbreviation},
		{text: "2025-06-01 12:00:00 CST", zone: "Asia/Shanghai", want: "2025-06-01T04:00:00Z"},
		{text: "2025-06-01 12:00:00 +0530", want: "2025-06-01T06:30:00Z"},
		// A skipped or repeated time takes the offset from before the change.
		{text: "2023-03-26 02:30:00", zone: "Europe/Paris", want: "2023-03-26T01:30:00Z"},
		{text: "2023-10-29 02:30:00", zone: "Europe/Paris", want: "2023-10-29T00:30:00Z"},
		{text: "2023-10-29 02:30:00 CET", zone: "Europe/Paris", want: "2023-10-29T01:30:00Z"},
		{text: "Dec 31 23:59:59", want: "2026-12-31T23:59:59Z"},
		{text: "Jan  1 00:00:01", read: "2026-12-31T23:59:00Z", want: "2027-01-01T00:00:01Z"},
		{text: "Feb 29 12:00:00", read: "2025-03-01T00:00:00Z", want: "2024-02-29T12:00:00Z"},
		{text: "Mar 10 12:00:00", read: "2026-12-01T00:00:00Z", want: "2026-03-10T12:00:00Z"},
		{text: "Feb 30 12:00:00", fault: errImpossible},
		{text: "01-Dec-2026 08:00:00.123", want: "2026-12-01T08:00:00.123Z"},
		{text: "1700000000", want: "2023-11-14T22:13:20Z"},
		{text: "1700000000123", want: "2023-11-14T22:13:20.123Z"},
		{text: "1700000000123456", want: "2023-11-14T22:13:20.123456Z"},
		{text: "1700000000123456789", want: "2023-11-14T22:13:20.123456789Z"},
		{text: "1700000000.123456789", want: "2023-11-14T22:13:20.123456789Z"},
		{text: "1.700000000123e+09", want: "2023-11-14T22:13:20.123Z"},
		{text: "2023-11-14 22:13:20,123", want: "2023-11-14T22:13:20.123Z"},
		{text: "0001-01-01T00:00:00Z", fault: errAbsurd},
		{text: "1970-01-01T00:00:00Z", fault: errAbsurd},
		{text: "9999-12-31T23:59:59Z", fault: errAbsurd},
		{text: "2026-13-01T00:00:00Z", fault: errImpossible},
		{text: "2026-12-01T00:00:00Z ", fault: ErrFormat},
	} {
		read := at(t, "2027-01-01T00:00:30Z")
		if c.read != "" {
			read = at(t, c.read)
		}
		got, err := new(Reader).ParseAny(Usual, []byte(c.text), Zone(c.zone), read)
		if !errors.Is(err, c.fault) || (err == nil && !got.Equal(at(t, c.want))) {
			t.Errorf("%s in %q: got %v, %v; want %s, %v", c.text, c.zone, got.UTC(), err, c.want, c.fault)
		}
	}
}

// One Reader takes every time, so that what it remembers is tested across changes of offset.
func TestReadsWhatGoWrites(t *testing.T) {
	r, read := rand.New(rand.NewPCG(3, 4)), at(t, "2027-01-01T00:00:00Z")
	var reader Reader
	var writer Writer
	for ours, theirs := range map[string]string{
		"iso8601": time.RFC3339Nano, "yyyy-MM-dd HH:mm:ss,SSS": "2006-01-02 15:04:05,000", "EEE, d MMMM yy h:mm:ss a XXX": "Mon, 2 January 06 3:04:05 PM Z07:00",
		"%d/%b/%Y:%T %z": "02/Jan/2006:15:04:05 -0700", "%Y%j %I%M%S%p": "2006002 030405PM", time.ANSIC: time.ANSIC,
	} {
		format, err := Compile(ours)
		if err != nil {
			t.Fatal(err)
		}
		shape := regexp.MustCompile("^" + format.Regexp() + "$")
		for _, start := range []string{"2023-03-25T20:00:00Z", "2023-10-28T20:00:00Z", "2023-09-30T12:00:00Z", "2024-02-28T20:00:00Z"} {
			for _, name := range []string{"UTC", "Europe/Paris", "Australia/Lord_Howe", "Asia/Kathmandu"} {
				for now, end := at(t, start), at(t, start).Add(9*time.Hour); now.Before(end); now = now.Add(time.Duration(r.Int64N(int64(20 * time.Minute)))) {
					text := now.In(Zone(name)).Format(theirs)
					got, err := reader.ParseAny([]Format{format}, []byte(text), Zone(name), read)
					fresh, _ := new(Reader).ParseAny([]Format{format}, []byte(text), Zone(name), read)
					if err != nil || !got.Equal(fresh) || got.In(Zone(name)).Format(theirs) != text || !shape.MatchString(text) {
						t.Fatalf("%s as %s in %s: got %v, %v", text, ours, name, got, err)
					}
					if written := string(writer.Append(nil, got)); !at(t, written).Equal(got) {
						t.Fatalf("wrote %v as %s", got, written)
					}
				}
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("iso8601", "2026-12-01T08:00:00.123+01:00")
	f.Add("epoch", "1.7e9")
	f.Add("EEE MMM d hh:mm a z", "Tue Dec 1 08:00 PM CET")
	f.Add("%j %s", "12 1700000000")
	read := time.Unix(1798761600, 0)
	f.Fuzz(func(t *testing.T, layout, text string) {
		format, err := Compile(layout)
		if err != nil {
			return
		}
		got, err := new(Reader).ParseAny([]Format{format}, []byte(text), Zone("Europe/Paris"), read)
		if err == nil && !Plausible(got.Unix(), read) {
			t.Fatalf("accepted %v", got)
		}
		if want, goErr := time.Parse(time.RFC3339Nano, text); layout == "iso8601" && err == nil && goErr == nil && !got.Equal(want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestRepeatedTextIsReadAgainUnderOtherTerms(t *testing.T) {
	var reader Reader
	compile := func(layout string) []Format {
		format, err := Compile(layout)
		if err != nil {
			t.Fatal(err)
		}
		return []Format{format}
	}
	monthFirst, dayFirst, east := compile("MM/dd HH:mm"), compile("dd/MM HH:mm"), time.FixedZone("", 3600)
	for _, c := range []struct {
		formats    []Format
		zone       *time.Location
		read, want string
	}{
		{monthFirst, time.UTC, "2026-06-01T00:00:00Z", "2026-03-04T10:00:00Z"},
		{monthFirst, time.UTC, "2026-06-01T00:00:00Z", "2026-03-04T10:00:00Z"},
		{dayFirst, time.UTC, "2026-06-01T00:00:00Z", "2026-04-03T10:00:00Z"},
		{dayFirst, east, "2026-06-01T00:00:00Z", "2026-04-03T09:00:00Z"},
		{dayFirst, east, "2027-06-01T00:00:00Z", "2027-04-03T09:00:00Z"},
	} {
		if got, err := reader.ParseAny(c.formats, []byte("03/04 10:00"), c.zone, at(t, c.read)); err != nil || !got.Equal(at(t, c.want)) {
			t.Errorf("got %v, %v; want %s", got, err, c.want)
		}
	}
}

func TestAReaderThatRemembersAgreesWithAFreshOne(t *testing.T) {
	r, read := rand.New(rand.NewPCG(1, 2)), at(t, "2027-01-01T00:00:00Z")
	for layouts, sample := range map[string]string{
		"iso8601": "2026-12-01T08:00:00.123456+01:00", "yyyyMMddHHmmssSSS": "20261201080000123", "epoch": "1796112000.123",
		"%s.%f": "1796112000.123", "SSS HH:mm:ss": "123 08:00:00", "%T,%f %T.%f": "08:00:00,12 08:00:00.345",
		"HH:mm:ss.MM|HH:mm:ss.SS": "08:00:00.13", "HH:mm:ss": "08:00:00",
	} {
		var formats []Format
		for layout := range strings.SplitSeq(layouts, "|") {
			format, err := Compile(layout)
			if err != nil {
				t.Fatal(err)
			}
			formats = append(formats, format)
		}
		var reader Reader
		for range 2000 {
			text := []byte(sample)
			text[r.IntN(len(text))] = "0123456789:. "[r.IntN(13)]
			got, err := reader.ParseAny(formats, text, time.UTC, read)
			if want, wantErr := new(Reader).ParseAny(formats, text, time.UTC, read); !got.Equal(want) || !errors.Is(err, wantErr) {
				t.Fatalf("%s as %s: got %v, %v; want %v, %v", text, layouts, got, err, want, wantErr)
			}
		}
	}
}

// A copy of ISO8601 is not recognised as it, and so never goes to the standard library.
func TestTheLibraryReadsRFC3339AsTheFormatDoes(t *testing.T) {
	read, library, own := at(t, "2027-01-01T00:00:00Z"), []Format{ISO8601}, []Format{slices.Clone(ISO8601)}
	var reader Reader
	for _, sample := range []string{"2026-12-31T23:59:59Z", "2026-02-28T08:00:00.1Z", "2026-12-01T08:00:00.1234567891Z", "2026-12-01T8:00:00.12Z", "2026-12-01T08:00:00.12+11:00", "2026-12-01T08:00:00-09:00"} {
		for place := range sample {
			for _, b := range []byte("0123456789:.,-+ TtZz") {
				text := []byte(sample)
				text[place] = b
				got, err := reader.ParseAny(library, text, time.UTC, read)
				if want, wantErr := new(Reader).ParseAny(own, text, time.UTC, read); !got.Equal(want) || !errors.Is(err, wantErr) {
					t.Fatalf("%s: got %v, %v; want %v, %v", text, got, err, want, wantErr)
				}
			}
		}
	}
}
