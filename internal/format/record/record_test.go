package record

import (
	"bytes"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

const awkward = "a\tb\nc\r\x00\\n \xff"

var (
	noon    = time.Date(2027, 1, 4, 13, 0, 0, 123456789, time.FixedZone("", 3600))
	receipt = AppendReceipt(nil, noon, UDP, netip.MustParseAddrPort("[::ffff:192.0.2.1]:514"))
)

func entry(fields ...string) []byte {
	var j Journal
	for _, field := range fields {
		name, value, _ := strings.Cut(field, "=")
		j.Field([]byte(name), []byte(value))
	}
	j.End()
	return j.Lines
}

func fieldsOf(line []byte) (fields []string) {
	for name, value := range JournalFields(line) {
		fields = append(fields, fmt.Sprintf("%s=%s", name, value.Bytes()))
	}
	return fields
}

func TestLinesAreThoseOfTheFixtures(t *testing.T) {
	for name, lines := range map[string][]byte{
		"journal": entry(Realtime+"=1799064000123456", "_PID=7", "MESSAGE="+awkward, "TAG=a=b", "TAG="),
		"syslog": AppendSyslog(AppendSyslog(nil, receipt, []byte("<13>"+awkward), Whole),
			AppendReceipt(nil, noon, TLS, netip.MustParseAddrPort("[2001:db8::1%eth0]:40000")), []byte("cut"), Beginning),
	} {
		if want, err := os.ReadFile("testdata/" + name + "-v1.lines"); err != nil || !bytes.Equal(lines, want) {
			t.Errorf("%s: got %q, want %q, %v", name, lines, want, err)
		}
	}
}

func TestWhatIsTooLongIsCutAndMarked(t *testing.T) {
	long := strings.Repeat("\n", MaxText+1)
	custom := slices.Repeat([]string{"A=" + long}, 20)
	line := entry(slices.Concat(custom, []string{"_PID=7", "MESSAGE=" + long}, slices.Repeat([]string{"_A=" + long}, 20))...)
	fields := fieldsOf(line)
	for _, want := range []string{"_PID=7", "MESSAGE=" + long[1:], Truncated + "=1"} {
		if !slices.Contains(fields, want) || len(line) >= MaxLine {
			t.Errorf("a line of %d bytes lacks %.20q", len(line), want)
		}
	}
	if s, _ := ReadSyslog(AppendSyslog(nil, receipt, []byte(long), Whole)); s.Mark != Beginning || len(s.Message.Bytes()) != MaxText {
		t.Errorf("kept %d bytes, marked %q", len(s.Message.Bytes()), s.Mark)
	}
}

func FuzzAnyBytesComeBackFromOneLine(f *testing.F) {
	for _, seed := range []string{"", awkward, "0123456789abcdef\\", "01234567\n01234567\r012345678\t", "\\"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		text = text[:min(len(text), MaxValue)]
		want := []string{"MESSAGE=" + string(text), "A=" + string(text)}
		journal, syslog := entry(want...), AppendSyslog(nil, receipt, text, Whole)
		s, ok := ReadSyslog(syslog)
		if !slices.Equal(fieldsOf(journal), want) || !ok || s.Mark != Whole || !bytes.Equal(s.Message.Bytes(), text) {
			t.Errorf("%q became %q and %q", text, journal, syslog)
		}
		if bytes.IndexAny(journal, "\r\n\x00") != len(journal)-1 || bytes.IndexAny(syslog, "\r\n\x00") != len(syslog)-1 {
			t.Errorf("%q or %q is not one line", journal, syslog)
		}
		// Neither may panic on a line of another kind.
		fieldsOf(text)
		ReadSyslog(text)
	})
}

func BenchmarkAppendSyslog(b *testing.B) {
	message := []byte("<134>Jan  4 12:00:00 fw-1 filterlog[812]: 5,,,1000000103,igb0,match,block,in,4,0x0,,64,0,0,DF,17,udp,76,192.0.2.7,192.0.2.9,123,123,56")
	var line []byte
	for b.Loop() {
		line = AppendSyslog(line[:0], receipt, message, Whole)
	}
}
