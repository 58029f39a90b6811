package journal

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/tailrace-logs/tailrace/internal/format/record"
)

var errGarbled = fmt.Errorf("%w: it printed something that is not its export format", errCorrupt)

// entry is one entry of a journal file.
type entry struct {
	seqnum, monotonic uint64
	boot              id
	// hash is that of its fields.
	hash uint64
	// line is its record. It is valid until the next entry is parsed.
	line []byte
	// empty says that none of its fields could be read.
	empty bool
	selection
}

// exportParser reads what `journalctl --output=export` prints: see https://systemd.io/JOURNAL_EXPORT_FORMATS.
// Its memory is bounded, however long a field is.
type exportParser struct {
	in    *bufio.Reader
	units units
	entry entry
	// These are kept for their room.
	record     record.Journal
	name, long []byte
}

func newExportParser(in io.Reader, wanted units) *exportParser {
	return &exportParser{in: bufio.NewReaderSize(in, 64<<10), units: wanted}
}

// next gives the next whole entry, and io.EOF when there is none.
func (p *exportParser) next() (*entry, error) {
	begun := false
	for {
		name, value, err := p.field()
		switch {
		case err != nil:
			return nil, err
		case string(name) == "__CURSOR":
			// In the middle of an entry, this means that journalctl could not read the rest of that one.
			p.record = record.Journal{Lines: p.record.Lines[:0]}
			p.entry, begun = parsePlace(value)
		case !begun:
		case name == nil:
			p.record.End()
			p.entry.line = p.record.Lines
			return &p.entry, nil
		default:
			p.add(name, value)
			p.addPlain()
		}
	}
}

func (p *exportParser) add(name, value []byte) {
	switch string(name) {
	case "__MONOTONIC_TIMESTAMP", "__SEQNUM", "__SEQNUM_ID":
		return
	case record.Realtime, "_BOOT_ID":
	default:
		p.entry.empty = false
	}
	if len(p.units) > 0 {
		p.entry.field(p.units, name, value)
	}
	p.record.Field(name, value)
}

// addPlain takes the ordinary fields that come next in the buffer in one go. They are most of an entry.
func (p *exportParser) addPlain() {
	// Until a field has shown that the entry is not empty, add must see each.
	if p.entry.empty {
		return
	}
	text, _ := p.in.Peek(p.in.Buffered())
	text = text[:p.record.PlainFields(text)]
	if len(p.units) > 0 {
		for line := range bytes.Lines(text) {
			name, value, _ := bytes.Cut(line[:len(line)-1], []byte("="))
			p.entry.field(p.units, name, value)
		}
	}
	_, _ = p.in.Discard(len(text))
}

// parsePlace reads journalctl's cursor of an entry: s=SEQUENCE;i=SEQNUM;b=BOOT;m=MONOTONIC;t=REALTIME;x=HASH.
func parsePlace(text []byte) (e entry, ok bool) {
	for part := range bytes.SplitSeq(text, []byte(";")) {
		key := part[:min(len(part), 2)]
		value := part[len(key):]
		switch string(key) {
		case "i=":
			e.seqnum = parseHex(value)
		case "m=":
			e.monotonic = parseHex(value)
		case "x=":
			e.hash = parseHex(value)
		case "b=":
			e.boot, _ = parseID(value)
		}
	}
	e.empty = true
	return e, e.seqnum > 0
}

// parseHex gives 0 for what is not a number. Here strconv would take a tenth of the parser's time.
func parseHex(text []byte) uint64 {
	digits := [16]byte([]byte("0000000000000000"))
	if len(text) > len(digits) {
		return 0
	}
	copy(digits[len(digits)-len(text):], text)
	var number [8]byte
	if _, err := hex.Decode(number[:], digits[:]); err != nil {
		return 0
	}
	return binary.BigEndian.Uint64(number[:])
}

// field gives a nil name for the blank line that ends an entry. Both results are valid until the next call.
func (p *exportParser) field() (name, value []byte, err error) {
	line, err := p.line()
	if err != nil || len(line) == 0 {
		return nil, nil, err
	}
	if name, value, ok := bytes.Cut(line, []byte("=")); ok {
		return name, value, nil
	}
	p.name = append(p.name[:0], line...)
	value, err = p.binaryValue()
	return p.name, value, err
}

// maxKept is enough of a field for the record to keep all that it can, and to see that there was more.
const maxKept = record.MaxText + 1<<10

func (p *exportParser) line() ([]byte, error) {
	line, err := p.in.ReadSlice('\n')
	if err == nil {
		return line[:len(line)-1], nil
	}
	p.long = p.long[:0]
	for {
		p.long = append(p.long, line[:min(len(line), maxKept-len(p.long))]...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.TrimSuffix(p.long, []byte("\n")), err
		}
		line, err = p.in.ReadSlice('\n')
	}
}

// binaryValue reads a length, that many bytes and a newline.
func (p *exportParser) binaryValue() ([]byte, error) {
	prefix, err := p.in.Peek(8)
	if err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint64(prefix)
	if size > math.MaxInt32 {
		return nil, errGarbled
	}
	kept := min(int(size), maxKept)
	_, _ = p.in.Discard(len(prefix))
	p.long = append(p.long[:0], make([]byte, kept)...)
	if _, err := io.ReadFull(p.in, p.long); errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, io.EOF
	} else if err != nil {
		return nil, err
	}
	if _, err := p.in.Discard(int(size) - kept); err != nil {
		return nil, err
	}
	end, err := p.in.ReadByte()
	if err == nil && end != '\n' {
		err = errGarbled
	}
	return p.long, err
}
