package source

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

var now = time.Date(2027, 1, 31, 12, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func resolve(t *testing.T, f SelectionFlags) *Selection {
	t.Helper()
	s, err := f.Resolve(now)
	must(t, err)
	return &s
}

func TestTimes(t *testing.T) {
	for text, want := range map[string]string{
		"2027-01-30": "2027-01-30T00:00:00Z", "2027-01-30 08:00": "2027-01-30T08:00:00Z", "2027-01-30T08:00:01.25Z": "2027-01-30T08:00:01.25Z",
		"2027-01-30T08:00+01:00": "2027-01-30T07:00:00Z", "36h": "2027-01-30T00:00:00Z", "-90m": "2027-01-31T10:30:00Z", "7d": "2027-01-24T12:00:00Z",
	} {
		got := FormatTime(resolve(t, SelectionFlags{From: text}).From)
		if again := FormatTime(resolve(t, SelectionFlags{To: got}).To); got != want || again != want {
			t.Errorf("%q is %s and then %s, not %s", text, got, again, want)
		}
	}
}

func TestBadFlagsNameTheirCause(t *testing.T) {
	for want, f := range map[string]SelectionFlags{
		`--from "yesterday" is not a time`: {From: "yesterday"}, `--to "2027-02-30" is not a time`: {To: "2027-02-30"},
		"earlier than --to": {From: "1h", To: "2h"}, `"web-[" is neither`: {Host: []string{"web-["}},
		"klingon": {Encoding: "klingon"}, "Mars/Olympus": {Timezone: "Mars/Olympus"},
	} {
		if _, err := f.Resolve(now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, not %q", f, err, want)
		}
	}
}

func TestOriginIsChosenAndCorrectedUntilTo(t *testing.T) {
	encode := func(host, source, encoding string) []byte {
		origin, err := (&chunkpb.Origin{Host: host, Source: source, Encoding: encoding, Timezone: "UTC"}).MarshalVT()
		must(t, err)
		return origin
	}
	s := resolve(t, SelectionFlags{To: "1h", Host: []string{"DB-1", "web-*"}, Source: []string{"app"}, Encoding: "gbk"})
	to := s.To.UnixMilli()
	for i, c := range []struct {
		origin, want []byte
		readTime     int64
	}{
		{encode("web-7", "app", "utf-8"), encode("web-7", "app", "gbk"), to - 1},
		{encode("db-1", "app", "utf-8"), encode("db-1", "app", "utf-8"), to},
		{encode("WEB-8", "App", "utf-8"), encode("WEB-8", "App", "gbk"), 0},
		{encode("db-10", "app", "utf-8"), nil, 0},
		{encode("web-7", "apps", "utf-8"), nil, 0},
	} {
		if got := s.Origin(&chunkpb.Chunk{Origin: c.origin, ReadTime: c.readTime}); !bytes.Equal(got, c.want) {
			t.Errorf("case %d gives %q, not %q", i, got, c.want)
		}
	}
}
