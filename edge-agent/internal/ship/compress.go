package ship

import (
	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"
)

func compression(name string) kgo.Opt {
	return kgo.ProducerBatchCompression(map[string]kgo.CompressionCodec{
		"zstd":   kgo.ZstdCompression().WithLevel(int(zstd.SpeedFastest)),
		"snappy": kgo.SnappyCompression(),
		"lz4":    kgo.Lz4Compression(),
		"none":   kgo.NoCompression(),
	}[name])
}
