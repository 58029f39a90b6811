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

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"

	"github.com/tailrace-logs/tailrace/internal/format/record"
)

// sample builds the objects of a file. The end-to-end tests read files that systemd wrote.
type sample struct {
	file
	content []byte
}

func newSample(flags uint32) *sample {
	s := &sample{content: make([]byte, 256)}
	s.HeaderSize = 256
	s.IncompatibleFlags = flags
	return s
}

func (s *sample) object(kind, flags byte, body []byte) (at uint64) {
	at = uint64(len(s.content))
	s.content = binary.LittleEndian.AppendUint64(append(s.content, kind, flags, 1, 2, 3, 4, 5, 6), uint64(objectHeader+len(body)))
	s.content = append(append(s.content, body...), make([]byte, -len(body)&(alignment-1))...)
	s.TailObject = at
	return at
}

func (s *sample) data(codec byte, field string) uint64 {
	stored := bytes.NewBuffer(make([]byte, layoutOf(&s.file).payload-objectHeader))
	switch codec {
	case codecNone:
		stored.WriteString(field)
	case codecZstd:
		stored.Write(zstd.EncodeTo(nil, []byte(field)))
	case codecLZ4:
		block := make([]byte, lz4.CompressBlockBound(len(field)))
		n, _ := lz4.CompressBlock([]byte(field), block, nil)
		stored.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(field))), block[:n]...))
	case codecXZ:
		w, _ := xz.WriterConfig{NoCheckSum: true, DictCap: 1 << 16}.NewWriter(stored)
		_, _ = io.WriteString(w, field)
		_ = w.Close()
	}
	return s.object(typeData, codec, stored.Bytes())
}

func (s *sample) entry(fields ...uint64) uint64 {
	s.TailSeqnum++
	body := append(binary.LittleEndian.AppendUint64(nil, s.TailSeqnum), make([]byte, entryItems-entryRealtime)...)
	for _, field := range fields {
		body = append(body, append(binary.LittleEndian.AppendUint64(nil, field), make([]byte, 8)...)[:layoutOf(&s.file).entryItemSize]...)
	}
	return s.object(typeEntry, 0, body)
}

func (s *sample) scanner(wanted units) *scanner {
	s.size = uint64(len(s.content))
	scanner := newScanner(wanted)
	scanner.begin(&s.file, bytes.NewReader(s.content), &position{})
	return scanner
}

// scanned gives each entry as its number and its fields after the time.
func (s *sample) scanned() (entries []string) {
	for scanner := s.scanner(nil); ; {
		e, err := scanner.next()
		if errors.Is(err, errCorrupt) {
			continue
		} else if err != nil {
			return entries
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

func TestFieldsOfEveryCodecAndSizeAreRead(t *testing.T) {
	long := "MESSAGE=" + strings.Repeat("x", maxKept)
	for codec, flags := range map[byte]uint32{codecNone: flagCompact, codecXZ: 0, codecLZ4: 0, codecZstd: flagCompact} {
		s := newSample(flags)
		shared := s.data(codec, "A=\x00\n=")
		s.entry(shared, s.data(codec, "A="))
		s.entry(s.data(codec, long), shared)
		s.object(99, 0, []byte("of a type that is yet to come"))
		s.entry(shared)
		want := []string{"1 A=\x00\n= A=", "2 " + long[:len("MESSAGE=")+record.MaxText] + " A=\x00\n= __TRUNCATED=1", "3 A=\x00\n="}
		if got := s.scanned(); !slices.Equal(got, want) {
			t.Errorf("codec %d: got %.50q", codec, got)
		}
	}
}

func TestDamageCostsOnlyWhatItTouches(t *testing.T) {
	s := newSample(flagCompact)
	var fields, entries []uint64
	for i := range 5 {
		fields = append(fields, s.data(codecNone, fmt.Sprint("A=", i+1)))
		entries = append(entries, s.entry(fields[0], fields[i]))
	}
	clear(s.content[entries[1] : fields[2]+8])
	s.content[entries[3]+entrySeqnum+7] = 1
	if got, want := s.scanned(), []string{"1 A=1 A=1", "3 A=1 __TRUNCATED=1", "5 A=1 A=5"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzScanner(f *testing.F) {
	for _, flags := range []uint32{0, flagCompact} {
		s := newSample(flags)
		s.entry(s.data(codecNone, "A=1"), s.data(codecZstd, "B=2"), s.data(codecLZ4, "C=3"), s.data(codecXZ, "D=4"))
		f.Add(s.content[s.HeaderSize:], flags, s.TailObject)
	}
	f.Fuzz(func(t *testing.T, content []byte, flags uint32, tail uint64) {
		s := newSample(flags)
		s.content = append(s.content, content...)
		s.TailSeqnum = 100
		s.TailObject = tail
		scanner := s.scanner(newUnits([]string{"a*"}))
		_, _ = scanner.lastEntryWith(tail)
		for e, err := scanner.next(); !errors.Is(err, io.EOF); e, err = scanner.next() {
			if err == nil && bytes.IndexByte(e.line, '\n') != len(e.line)-1 {
				t.Errorf("%q is not one line", e.line)
			}
		}
	})
}

func TestUnitsSelectWhatAUnitWroteAndWhatRootSaysOfIt(t *testing.T) {
	wanted := newUnits([]string{"ssh", "shop-*", `a\x2db.mount`, "db[!0].service", "batch.slice", "sys*"})
	for fields, want := range map[string]bool{
		"_SYSTEMD_UNIT=ssh.service":             true,
		"_SYSTEMD_UNIT=ssh.socket":              false,
		"_SYSTEMD_UNIT=shop-web@1.service":      true,
		`_SYSTEMD_UNIT=a\x2db.mount`:            true,
		"_SYSTEMD_UNIT=db0.service":             false,
		"_SYSTEMD_UNIT=db1.service":             true,
		"_SYSTEMD_SLICE=batch.slice":            true,
		"_SYSTEMD_SLICE=system.slice":           false,
		"UNIT=ssh.service _UID=0":               true,
		"_UID=0 COREDUMP_UNIT=shop-web.service": true,
		"UNIT=ssh.service _UID=1000":            false,
		"MESSAGE=ssh.service _UID=0":            false,
	} {
		s := newSample(0)
		var offsets []uint64
		for field := range strings.FieldsSeq(fields) {
			offsets = append(offsets, s.data(codecNone, field))
		}
		s.entry(offsets...)
		e, err := s.scanner(wanted).next()
		if err != nil || e.wanted(wanted) != want {
			t.Errorf("%s: want %v; %v", fields, want, err)
		}
	}
}
