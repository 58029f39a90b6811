package content

import (
	"bytes"
	"hash/crc32"
	"io"
	"slices"
	"sync"
)

// rungs are the lengths at which a Checksum keeps one byte of its sum. They show early, and with
// little memory, that a file which is still being written is not going to hold the same bytes.
var rungs = [...]int64{
	64, 128, 256, 512, 1 << 10, 2 << 10, 3 << 10, 4 << 10, 5 << 10, 6 << 10, 8 << 10, 12 << 10,
	16 << 10, 24 << 10, 32 << 10, 64 << 10, 128 << 10, 256 << 10, 1 << 20, 4 << 20,
}

var blocks = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// Checksum is a running CRC-32C of all of a stream's bytes from Start to End.
type Checksum struct {
	Start, End int64
	Sum        uint32
	Rungs      [len(rungs)]byte
}

// ChecksumFrom begins a checksum at an offset.
func ChecksumFrom(offset int64) Checksum { return Checksum{Start: offset, End: offset} }

// Len is how many bytes it covers.
func (c *Checksum) Len() int64 { return c.End - c.Start }

// Reached gives the rungs that have been filled.
func (c *Checksum) Reached() []byte {
	count, _ := slices.BinarySearch(rungs[:], c.Len()+1)
	return c.Rungs[:count]
}

// Write takes in the bytes that follow End. It never fails.
func (c *Checksum) Write(data []byte) (int, error) {
	rest := data
	for next := len(c.Reached()); next < len(rungs) && c.Len()+int64(len(rest)) >= rungs[next]; next++ {
		size := rungs[next] - c.Len()
		c.add(rest[:size])
		c.Rungs[next] = byte(c.Sum)
		rest = rest[size:]
	}
	c.add(rest)
	return len(data), nil
}

func (c *Checksum) add(data []byte) {
	c.Sum = crc32.Update(c.Sum, castagnoli, data)
	c.End += int64(len(data))
}

// MayLeadTo says whether the bytes of c can be the first bytes of whole, or all of them.
func (c *Checksum) MayLeadTo(whole *Checksum) bool {
	if c.End >= whole.End {
		return *c == *whole
	}
	return bytes.HasPrefix(whole.Reached(), c.Reached())
}

// Extend reads the file into a checksum, up to an offset or as far as the file goes.
func (f *File) Extend(c *Checksum, end int64) error {
	block := blocks.Get().(*[32 << 10]byte)
	defer blocks.Put(block)
	_, err := io.CopyBuffer(c, io.NewSectionReader(f, c.End, max(0, end-c.End)), block[:])
	return err
}
