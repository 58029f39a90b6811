package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tailrace-logs/tailrace/internal/format/record"
)

func place(seqnum int) string {
	return fmt.Sprintf("__CURSOR=s=%032x;i=%x;b=%032x;m=1f;t=2;x=3\n__REALTIME_TIMESTAMP=2\n__MONOTONIC_TIMESTAMP=31\n", 1, seqnum, 2)
}

func binaryField(name, value string) string {
	return name + "\n" + string(binary.LittleEndian.AppendUint64(nil, uint64(len(value)))) + value + "\n"
}

// parsed gives each entry as its number and its fields after the time.
func parsed(in io.Reader) (entries []string, err error) {
	for p := newExportParser(in, nil); ; {
		e, err := p.next()
		if err != nil {
			return entries, err
		}
		text := fmt.Sprint(e.seqnum)
		for name, value := range record.JournalFields(e.line) {
			if string(name) != record.Realtime {
				text += fmt.Sprintf(" %s=%s", name, value.Bytes())
			}
		}
		entries = append(entries, text)
	}
}

func TestOnlyWholeEntriesAreParsed(t *testing.T) {
	forged := "a\n\n" + place(9) + "MESSAGE=b\n\n"
	long := strings.Repeat("x", 2*record.MaxText)
	cut := "1 MESSAGE=" + long[:record.MaxText] + " _PID=7 __TRUNCATED=1"
	for name, test := range map[string]struct {
		export string
		want   []string
	}{
		"repeated and empty fields": {place(26) + "A=1\nA=2=3\nB=\n\n", []string{"26 A=1 A=2=3 B="}},
		"an entry inside a value":   {place(1) + binaryField("MESSAGE", forged) + "\n", []string{"1 MESSAGE=" + forged}},
		"a huge text":               {place(1) + "MESSAGE=" + long + "\n_PID=7\n\n", []string{cut}},
		"a huge binary value":       {place(1) + binaryField("MESSAGE", long) + "_PID=7\n\n", []string{cut}},
		"an entry given up":         {place(1) + "A=1\n" + place(2) + "B=2\n\n", []string{"2 B=2"}},
		"an end inside an entry":    {place(1) + "A=1\n\n" + place(2) + "B=2\n", []string{"1 A=1"}},
		"an end inside a value":     {place(1) + binaryField("A", "12345")[:12], nil},
		"a notice":                  {"-- No entries --\n", nil},
	} {
		got, err := parsed(iotest.HalfReader(strings.NewReader(test.export)))
		if !errors.Is(err, io.EOF) || !slices.Equal(got, test.want) {
			t.Errorf("%s: got %.100q, %v; want %.100q", name, got, err, test.want)
		}
	}
}

func FuzzExport(f *testing.F) {
	f.Add([]byte(place(1) + "A=1\n" + binaryField("MESSAGE", "a\nb") + "\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		for p := newExportParser(bytes.NewReader(text), newUnits([]string{"a*"})); ; {
			e, err := p.next()
			if err != nil {
				break
			}
			if !e.empty && bytes.IndexByte(e.line, '\n') != len(e.line)-1 {
				t.Errorf("%q is not one line", e.line)
			}
		}
		value := string(text[:min(len(text), record.MaxValue)])
		got, _ := parsed(strings.NewReader(place(1) + binaryField("A", value) + "\n"))
		if !slices.Equal(got, []string{"1 A=" + value}) {
			t.Errorf("%q became %q", value, got)
		}
	})
}

func TestUnitsSelectWhatAUnitWroteAndWhatRootSaysOfIt(t *testing.T) {
	wanted := newUnits([]string{"ssh", "shop-*", `a\x2db.mount`, "db[!0].service", "batch.slice", "sys*", "*-worker"})
	for fields, want := range map[string]bool{
		"_SYSTEMD_UNIT=ssh.service":             true,
		"_SYSTEMD_UNIT=ssh.socket":              false,
		"_SYSTEMD_UNIT=shop-web@1.service":      true,
		`_SYSTEMD_UNIT=a\x2db.mount`:            true,
		"_SYSTEMD_UNIT=db0.service":             false,
		"_SYSTEMD_UNIT=db1.service":             true,
		"_SYSTEMD_UNIT=mail-worker.service":     true,
		"_SYSTEMD_UNIT=mail-worker.timer":       false,
		"_SYSTEMD_UNIT=shop-report.timer":       true,
		"_SYSTEMD_SLICE=batch.slice":            true,
		"_SYSTEMD_SLICE=system.slice":           false,
		"UNIT=ssh.service _UID=0":               true,
		"_UID=0 COREDUMP_UNIT=shop-web.service": true,
		"UNIT=ssh.service _UID=1000":            false,
		"MESSAGE=ssh.service _UID=0":            false,
	} {
		e, err := newExportParser(strings.NewReader(place(1)+strings.ReplaceAll(fields, " ", "\n")+"\n\n"), wanted).next()
		if err != nil || e.wanted(wanted) != want {
			t.Errorf("%s: want %v; %v", fields, want, err)
		}
	}
}
