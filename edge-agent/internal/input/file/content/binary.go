package content

import (
	"bytes"
	"errors"
	"math/bits"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailrace-logs/tailrace/internal/format/charset"
)

// ErrBinary is the reason for not shipping a file that IsBinary.
var ErrBinary = errors.New("it holds binary data, not lines of text; if it is UTF-16, set its source's encoding to utf-16le or utf-16be")

const (
	// shortestText is how many printable characters before a newline are too many to be chance.
	shortestText = 12
	// manyControls is how many different control characters it takes to rule out text. Random bytes have all 27.
	manyControls = 20
)

var (
	// padding is a run of zeros that no encoding of text has.
	padding [8]byte
	// signatures begin the binary files that lie among logs and may hold lines of text: databases and
	// their journals, systemd's and MySQL's logs, packet captures, Windows' events, programs and core dumps.
	signatures = []string{
		"SQLite format 3\x00", "\x37\x7f\x06\x82", "\x37\x7f\x06\x83", "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7", "LPKSHHRH", "\xfebin",
		"\xd4\xc3\xb2\xa1", "\xa1\xb2\xc3\xd4", "\x4d\x3c\xb2\xa1", "ElfFile\x00", "\x7fELF", "JAVA PROFILE 1.0", "b0VIM ",
	}
	// loginRecords are the files in /var/log whose records may happen to hold only zeros and printable bytes.
	loginRecords = []string{"lastlog", "faillog", "tallylog", "wtmp", "btmp", "utmp"}
)

// IsBinary says whether the file is clearly not text: it has a known signature, or its start looks binary and there
// is no line of text there or at its end. unit is the width of a newline in the encoding that is expected.
func (f *File) IsBinary(unit int) bool {
	window := windows.Get().(*[Window]byte)
	defer windows.Put(window)
	n, _ := f.ReadAt(window[:], 0) // an error will come again when the bytes are wanted
	if hasSignature(window[:n]) {
		return true
	}
	if n == Window && len(bytes.TrimLeft(window[:], "\x00")) == 0 {
		start, err := f.SkipZeros(Window)
		if err != nil {
			return false
		}
		n, _ = f.ReadAt(window[:], start)
	}
	sample := bytes.TrimLeft(window[:n], "\x00")
	unit = max(unit, charset.UTF8.Resolve(window[:n]).Unit())
	marked := bytes.HasPrefix(sample, []byte("\xff\xfe")) || bytes.HasPrefix(sample, []byte("\xfe\xff"))
	if unit > 1 || marked || hasLine(sample) || !looksBinary(sample, filepath.Base(f.raw.Name())) {
		return false
	}
	if f.IsArchive() {
		return true
	}
	n, _ = f.ReadAt(window[:], max(0, f.Size-Window))
	return !hasLine(window[:n])
}

func hasSignature(start []byte) bool {
	const tarAt = 257
	isTar := len(start) > tarAt && start[tarAt-1] == 0 && bytes.HasPrefix(start[tarAt:], []byte("ustar"))
	return isTar || slices.ContainsFunc(signatures, func(signature string) bool { return bytes.HasPrefix(start, []byte(signature)) })
}

// hasLine says whether a run of printable characters ends in a newline.
func hasLine(data []byte) bool {
	for printable := 0; len(data) > 0; {
		r, size := utf8.DecodeRune(data)
		data = data[size:]
		switch {
		case r == '\n' && printable >= shortestText:
			return true
		case r == '\n' || r == 0 || r == utf8.RuneError || isControl(r):
			printable = 0
		default:
			printable++
		}
	}
	return false
}

// isControl leaves out zero, and the characters that logs use: tab, newline, return and escape.
func isControl(r rune) bool { return 0 < r && r < ' ' && !strings.ContainsRune("\t\n\r\x1b", r) }

// looksBinary knows records whose fields are padded with zeros, and compressed or encrypted data.
func looksBinary(sample []byte, name string) bool {
	var controls uint32 // a bit for each that occurs
	for _, b := range sample {
		if isControl(rune(b)) {
			controls |= 1 << b
		}
	}
	if bits.OnesCount32(controls) >= manyControls {
		return true
	}
	if bytes.Contains(sample, padding[:]) && slices.ContainsFunc(loginRecords, func(known string) bool { return strings.HasPrefix(name, known) }) {
		return true
	}
	// Zeros at the end do not count, as they may be room for text.
	fields := bytes.TrimRight(sample, "\x00")
	return controls != 0 && bytes.Contains(fields, padding[:]) && bytes.Count(fields, padding[:1]) > len(fields)/2
}
