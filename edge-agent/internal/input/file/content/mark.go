package content

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"sync"
)

// Window is the most bytes that a mark covers.
const Window = 1024

// archiveDepth is how far two files are compared when one must be decompressed.
const archiveDepth = 1 << 20

// Ways in which a file fails to hold a mark.
var (
	ErrDiffers = errors.New("the file holds other bytes than before")
	ErrShort   = errors.New("the file is shorter than before")
)

// Mark is a position in a stream, and a checksum of the Len bytes before it.
type Mark struct {
	End      int64
	Len, Sum uint32
}

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	windows    = sync.Pool{New: func() any { return new([Window]byte) }}
)

// MarkOf marks the end of before, which stands at end in its stream.
func MarkOf(before []byte, end int64) Mark {
	before = before[max(0, len(before)-Window):]
	return Mark{End: end, Len: uint32(len(before)), Sum: crc32.Checksum(before, castagnoli)}
}

// Start is the offset of the first byte covered.
func (m Mark) Start() int64 { return m.End - int64(m.Len) }

// Mismatch says whether err means that a file does not hold a mark, rather than that nobody can tell yet.
func Mismatch(err error) bool {
	return errors.Is(err, ErrDiffers) || errors.Is(err, ErrShort) || errors.Is(err, ErrDamaged)
}

// Holds gives nil if the file has the marked bytes. Give the marks in order.
func (f *File) Holds(marks ...Mark) error {
	var checked Mark
	for _, want := range marks {
		if want.Len == 0 || want == checked {
			continue
		}
		got, err := f.mark(want.End, int64(want.Len))
		if err != nil {
			return err
		}
		if got != want {
			return ErrDiffers
		}
		checked = want
	}
	return nil
}

// Contradicts says whether data, which stands at offset, covers the mark and does not match it.
func (m Mark) Contradicts(data []byte, offset int64) bool {
	start, end := m.Start()-offset, m.End-offset
	return m.Len > 0 && start >= 0 && end <= int64(len(data)) && MarkOf(data[start:end], m.End) != m
}

// Tail marks the end of a plain file. The mark is empty if zeros stand there, which may yet become text.
func (f *File) Tail() Mark {
	window := windows.Get().(*[Window]byte)
	defer windows.Put(window)
	start := max(0, f.Size-Window)
	n, err := f.raw.ReadAt(window[:f.Size-start], start)
	text := Written(window[:n], true, 1)
	if err != nil || f.IsArchive() || len(text) < n-1 { // a newline of UTF-16 may end in one zero
		return Mark{}
	}
	return MarkOf(text, start+int64(len(text)))
}

// MarkAt marks the bytes before end.
func (f *File) MarkAt(end int64) (Mark, error) { return f.mark(end, min(end, Window)) }

func (f *File) mark(end, length int64) (Mark, error) {
	window := windows.Get().(*[Window]byte)
	defer windows.Put(window)
	_, err := f.ReadAt(window[:length], end-length)
	if errors.Is(err, io.EOF) {
		err = ErrShort
	}
	return MarkOf(window[:length], end), err
}

// Head marks the file's first bytes after any zeros; the mark is empty if there are none. If no zeros
// come before them, it also returns those bytes, in which the caller can look for a byte order mark.
func (f *File) Head() (head Mark, first []byte, err error) {
	start, err := f.SkipZeros(0)
	if errors.Is(err, io.EOF) {
		return Mark{}, nil, nil
	} else if err != nil {
		return Mark{}, nil, err
	}
	text := make([]byte, Window)
	n, err := f.ReadAt(text, start)
	if err != nil && !errors.Is(err, io.EOF) && (n == 0 || !errors.Is(err, ErrDamaged)) {
		return Mark{}, nil, err
	}
	text = Written(text[:n], true, 1)
	if start == 0 {
		first = text
	}
	return MarkOf(text, start+int64(len(text))), first, nil
}

// IsCopyOf gives nil if f looks like a whole or unfinished copy of original:
// its last bytes stand at the same place there.
func (f *File) IsCopyOf(original *File) error {
	end, length := f.Size, int64(Window)
	if f.IsArchive() || original.IsArchive() {
		end, length = archiveDepth, archiveDepth
	}
	start := max(0, end-length)
	ours := make([]byte, end-start)
	n, err := f.ReadAt(ours, start)
	if err != nil && n == 0 {
		return errors.Join(err, ErrShort)
	}
	ours = bytes.TrimRight(ours[:n], "\x00") // the copier may have preallocated the rest
	theirs := make([]byte, len(ours))
	n, err = original.ReadAt(theirs, start)
	switch {
	case !bytes.Equal(ours[:n], theirs[:n]):
		return ErrDiffers
	case errors.Is(err, io.EOF):
		return ErrShort
	}
	return err
}
