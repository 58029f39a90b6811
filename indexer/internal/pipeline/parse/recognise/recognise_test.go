package recognise

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
)

var readTime = time.Date(2026, 12, 20, 0, 0, 0, 0, time.UTC)

// describe gives a header as testdata/headers.txt has it.
func describe(line string) string {
	h := Read([]byte(line))
	words := []string{[...]string{"plain", "text", "crash", "access", "json", "logfmt"}[h.Kind], "-", "-"}
	if h.Stamp.Certainty == Sure {
		text, formats := h.Stamp.Standard(nil)
		if at, err := new(timestamp.Reader).ParseAny(formats, text, time.UTC, readTime); err == nil {
			words[1] = at.UTC().Format("2006-01-02T15:04:05.999999999")
		}
	}
	if h.Level != nil {
		words[2] = string(h.Level)
	}
	return strings.TrimSpace(strings.Join(append(words, h.Preset), " "))
}

func linesOf(tb testing.TB, path string) []string {
	tb.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

func TestHeaders(t *testing.T) {
	for _, row := range linesOf(t, "testdata/headers.txt") {
		want, line, isCase := strings.Cut(row, " ← ")
		if !isCase {
			continue
		}
		if got := describe(line); got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
		if begins := BeginsRecord([]byte(line)); begins == strings.HasPrefix(want, "plain") {
			t.Errorf("%s: BeginsRecord gives %v", line, begins)
		}
	}
}

func TestTimesThatAreInUTCWhateverTheSourcesZone(t *testing.T) {
	for line, want := range map[string]bool{
		"2026-12-01 08:00:00 192.0.2.1 GET /ERROR - 80 - 192.0.2.7 curl - 200 0 0 15": true,
		"2026-12-01 08:00:00 W3SVC1 WEB1 192.0.2.1 POST /a - 443":                     true,
		"2026-12-01 08:00:00 192.0.2.7 5512 192.0.2.1 80 HTTP/1.1 GET /a - 400":       true,
		"2026-12-01\t08:00:00\tLAX1\t392\t192.0.2.7\tGET\tshop.example\t/a\t200":      true,
		"tls 2.0 2026-12-01T08:00:00 net/shop/c6e7 g3d4 192.0.2.7:5134":               true,
		"I261201 08:00:00.123456 1 util/log.go:2 created":                             true,
		"[2026-12-01 08:00:00] [UTC] INFO started":                                    true,
		"UTC 2026-12-01 08:00:00 INFO started":                                        true,
		"2026-12-01t08:00:00z INFO started":                                           true,
		"2026-12-01 08:00:00 192.0.2.7 GET /a 200":                                    false,
		"2026-12-01 08:00:00 using UTC":                                               false,
	} {
		if h := Read([]byte(line)); h.Stamp.Certainty != Sure || h.Stamp.Zoned() != want {
			t.Errorf("%s gives %+v", line, h)
		}
	}
}
