package content

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

const (
	// maxWindow bounds the text that a decompressor may keep to refer back to. It is what xz -9 needs.
	maxWindow = 64 << 20
	// maxZipDirectory bounds what is read to list a zip, since the list is held in memory.
	maxZipDirectory = 256 << 10
	// longestMagic is how many bytes it takes to tell every format.
	longestMagic = 10
)

// refusal is why a sound archive is not read. To callers it is one more kind of damage.
type refusal string

func (r refusal) Error() string      { return string(r) }
func (refusal) Is(target error) bool { return target == ErrDamaged }

const (
	errWindow    refusal = "the archive needs a window or dictionary of more than 64 MiB; compress at a lower level, or unpack it"
	errSeveral   refusal = "the zip holds several files; zip each log by itself, or unpack it"
	errEncrypted refusal = "the zip is encrypted; unpack it"
	errMethod    refusal = "the zip is compressed with neither deflate nor bzip2; unpack it"
)

// format is a kind of archive.
type format struct {
	magics []string // one of which it starts with
	// perByte is a generous time for decompressing one byte of the archive.
	perByte time.Duration
	open    func(raw *os.File) (io.Reader, error)
}

var (
	gzipFormat = &format{[]string{"\x1f\x8b"}, 200 * time.Nanosecond, openGzip}
	formats    = []*format{
		gzipFormat,
		{[]string{"\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"}, 500 * time.Nanosecond, openZstd}, // pzstd starts with a skippable frame
		{[]string{"\xfd7zXZ\x00"}, 5 * time.Microsecond, openXz},
		{bzip2Magics(), 5 * time.Microsecond, openBzip2},
		{[]string{"PK\x03\x04"}, 500 * time.Nanosecond, openZip},
	}
)

// bzip2Magics include the mark of the first block, or of the end, since a line of text may start with BZh too.
func bzip2Magics() (magics []string) {
	for _, level := range "123456789" {
		magics = append(magics, "BZh"+string(level)+"1AY&SY", "BZh"+string(level)+"\x17\x72\x45\x38\x50\x90")
	}
	return magics
}

// formatOf gives the format of a file that starts so, or nil. If the file is named
// like an archive, a part of a magic will do, as the rest has yet to be written.
func formatOf(start []byte, named bool) *format {
	for _, f := range formats {
		for _, magic := range f.magics {
			n := min(len(start), len(magic))
			if string(start[:n]) == magic[:n] && (named || n == len(magic)) {
				return f
			}
		}
	}
	return nil
}

func fromStart(raw *os.File) io.Reader { return io.NewSectionReader(raw, 0, math.MaxInt64) }

func openGzip(raw *os.File) (io.Reader, error) { return gzip.NewReader(fromStart(raw)) }

func openBzip2(raw *os.File) (io.Reader, error) { return bzip2.NewReader(fromStart(raw)), nil }

// openZstd gives a decoder that starts no goroutine, and so need not be closed.
func openZstd(raw *os.File) (io.Reader, error) {
	return zstd.NewReader(fromStart(raw), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
}

func exceedsWindow(err error) bool {
	_, dictionary := errors.AsType[*lzma.ErrDictSize](err)
	return dictionary || errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded)
}

func openXz(raw *os.File) (io.Reader, error) {
	info, err := raw.Stat()
	if err != nil {
		return nil, err
	}
	end := make([]byte, min(info.Size(), Window))
	if _, err := raw.ReadAt(end, info.Size()-int64(len(end))); err != nil {
		return nil, err
	}
	// The library takes a file that stops between two blocks for a whole one, so a missing footer is made an error.
	compressed := io.Reader(io.NewSectionReader(raw, 0, info.Size()))
	if !bytes.HasSuffix(bytes.TrimRight(end, "\x00"), []byte("YZ")) {
		compressed = io.MultiReader(compressed, unfinished{})
	}
	return xz.ReaderConfig{DictCap: maxWindow}.NewReader(bufio.NewReader(compressed))
}

// unfinished stands for the part of an archive that has not been written.
type unfinished struct{}

func (unfinished) Read([]byte) (int, error) { return 0, io.ErrUnexpectedEOF }

// openZip reads the one file in a zip.
func openZip(raw *os.File) (io.Reader, error) {
	info, err := raw.Stat()
	if err != nil {
		return nil, err
	}
	source := &rationed{raw, maxZipDirectory}
	listed, err := zip.NewReader(source, info.Size())
	if errors.Is(err, zip.ErrFormat) { // the directory is written last
		return nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, err
	}
	source.left = math.MaxInt64
	listed.RegisterDecompressor(zipBzip2, func(r io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(r)) })
	files := slices.DeleteFunc(listed.File, func(f *zip.File) bool { return strings.HasSuffix(f.Name, "/") })
	switch {
	case len(files) == 0:
		return strings.NewReader(""), nil
	case len(files) > 1:
		return nil, errSeveral
	case files[0].Flags&zipEncrypted != 0:
		return nil, errEncrypted
	}
	text, err := files[0].Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, errMethod
	}
	return text, err
}

// Numbers from the zip specification: a compression method and a flag.
const (
	zipBzip2     = 12
	zipEncrypted = 1
)

// rationed fails once more has been read than the directory of a zip of one file could take.
type rationed struct {
	raw  io.ReaderAt
	left int64
}

func (r *rationed) ReadAt(p []byte, offset int64) (int, error) {
	r.left -= int64(len(p))
	if r.left < 0 {
		return 0, errSeveral
	}
	return r.raw.ReadAt(p, offset)
}
