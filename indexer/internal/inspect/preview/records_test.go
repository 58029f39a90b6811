package preview

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"
)

func TestSamplesBecomeTheLinesThatAnAgentShips(t *testing.T) {
	const entry, message = "__REALTIME_TIMESTAMP=1\tMESSAGE=a\\nb\n", "2027-01-01T00:00:00Z\tudp\t192.0.2.1:514\t<13>a\n"
	for _, c := range []struct{ input, sample, want string }{
		{"journal", "__REALTIME_TIMESTAMP=1\nMESSAGE\n\x03\x00\x00\x00\x00\x00\x00\x00a\nb\n\nMESSAGE=c", entry + "MESSAGE=c\n"},
		{"journal", entry, entry},
		{"journal", `{"MESSAGE":"a=b"}` + "\n", ""},
		{"journal", "MESSAGE\n\xff\x00\x00\x00\x00\x00\x00\x00a", ""},
		{"syslog", "\ufeff<13>a\r\n\n" + message, message + message},
	} {
		got, err := io.ReadAll(asRecords(strings.NewReader(c.sample), framings[c.input], time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)))
		if string(got) != c.want || errors.Is(err, errNotExport) != (c.want == "") {
			t.Errorf("%q: got %q, %v", c.sample, got, err)
		}
	}
}
