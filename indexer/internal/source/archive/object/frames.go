package object

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	// skippableMagic begins a frame that zstd passes over. Its length follows.
	skippableMagic  = 0x184D2A5A
	skippableHeader = 8
	// maxFrame bounds a frame, before and after decompression. No writer comes near it.
	maxFrame = 64 << 20
)

// ErrDamaged marks bytes that no writer has left so.
var ErrDamaged = errors.New("damaged")

func damaged(why string) error { return fmt.Errorf("%w: %s", ErrDamaged, why) }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(stored []byte) uint32 { return crc32.Checksum(stored, castagnoli) }

func skippable(content []byte) []byte {
	frame := binary.LittleEndian.AppendUint32(make([]byte, 0, skippableHeader+len(content)), skippableMagic)
	return append(binary.LittleEndian.AppendUint32(frame, uint32(len(content))), content...)
}

// The decoder leaves zstd's own checksums to zstdcat, since those of the stored bytes are far cheaper.
var decoder = sync.OnceValue(func() *zstd.Decoder {
	d, _ := zstd.NewReader(nil, zstd.IgnoreChecksum(true), zstd.WithDecoderMaxMemory(maxFrame), zstd.WithDecoderLowmem(false)) // The options are valid.
	return d
})

func decompress(frames, buffer []byte) ([]byte, error) {
	plain, err := decoder().DecodeAll(frames, buffer[:0])
	if err != nil {
		return nil, damaged(err.Error())
	}
	return plain, nil
}
