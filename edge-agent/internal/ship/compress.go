package ship

import (
	"bytes"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"
)

func compression(name string) kgo.Opt {
	if name == "zstd" {
		// A wider window is slower and gains a few percent. Kafka's batches have a checksum of their own.
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(64<<10), // the options are valid
			zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithLowerEncoderMem(true))
		return kgo.WithCompressor(keptEncoder{encoder})
	}
	return kgo.ProducerBatchCompression(map[string]kgo.CompressionCodec{
		"snappy": kgo.SnappyCompression(),
		"lz4":    kgo.Lz4Compression(),
		"none":   kgo.NoCompression(),
	}[name])
}

// keptEncoder is one for all brokers. The client's own pool holds an encoder
// for each core, and builds them anew after garbage collections.
type keptEncoder struct{ *zstd.Encoder }

func (e keptEncoder) Compress(dst *bytes.Buffer, src []byte, flags ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	if slices.Contains(flags, kgo.CompressDisableZstd) { // a broker before 2.1
		return src, kgo.CodecNone
	}
	// The client reuses dst. It grows to what batches have needed, which for logs is a fifth of what they might need.
	compressed := e.EncodeAll(src, dst.AvailableBuffer())
	dst.Grow(len(compressed))
	return compressed, kgo.CodecZstd
}
