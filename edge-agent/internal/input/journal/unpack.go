package journal

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"

	"github.com/tailrace-logs/tailrace/internal/format/record"
)

// These are a data object's flags. Which one journald uses depends on its age and its build.
const (
	codecNone = 0
	codecXZ   = 1
	codecLZ4  = 2
	codecZstd = 4
)

const (
	// maxKept is enough of a field for the record to keep all that it can, and to see that there was more.
	maxKept = record.MaxText + 1<<10
	// maxUnpackMemory bounds zstd's window, and a field in LZ4, which can only be unpacked whole.
	maxUnpackMemory = 16 << 20
)

// unpacker reads the fields that are compressed or long. Its zero value is ready.
type unpacker struct {
	zstd  *zstd.Decoder
	field bytes.Buffer
}

// unpack gives the first maxKept bytes of a field that is stored in so many. They are valid until the next call.
func (u *unpacker) unpack(codec byte, stored io.Reader, size int64) ([]byte, error) {
	u.field.Reset()
	plain, err := u.open(codec, stored, size)
	if err == nil {
		_, err = u.field.ReadFrom(io.LimitReader(plain, maxKept))
	}
	if _, ofDisk := errors.AsType[*fs.PathError](err); ofDisk {
		return nil, err
	} else if err != nil {
		return nil, errCorrupt
	}
	return u.field.Bytes(), nil
}

func (u *unpacker) open(codec byte, stored io.Reader, size int64) (plain io.Reader, err error) {
	switch codec {
	case codecNone:
		return stored, nil
	case codecXZ:
		return xz.ReaderConfig{DictCap: 1 << 20}.NewReader(bufio.NewReader(stored))
	case codecLZ4:
		return openLZ4(stored, size)
	case codecZstd:
		if u.zstd == nil {
			u.zstd, err = zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxUnpackMemory))
			return u.zstd, err
		}
		return u.zstd, u.zstd.Reset(stored)
	}
	return nil, errCorrupt
}

// openLZ4 reads the field's length, and then one block.
func openLZ4(stored io.Reader, size int64) (io.Reader, error) {
	if size < 8 || size > maxUnpackMemory {
		return nil, errCorrupt
	}
	block := make([]byte, size)
	if _, err := io.ReadFull(stored, block); err != nil {
		return nil, err
	}
	length := binary.LittleEndian.Uint64(block)
	if length > maxUnpackMemory {
		return nil, errCorrupt
	}
	plain := make([]byte, length)
	n, err := lz4.UncompressBlock(block[8:], plain)
	return bytes.NewReader(plain[:max(n, 0)]), err
}
