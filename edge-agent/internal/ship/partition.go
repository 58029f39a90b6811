package ship

import (
	"hash/crc32"
)

const (
	// NoPartition is the partition of a stream that has sent nothing.
	NoPartition = -1
	// HotStream is the length from which a stream compresses well alone, and is worth another partition than its host's.
	HotStream = 16 << 20
)

// partitionFor keeps a host's streams together, so that they compress together. Hot ones go elsewhere, since the host's
// other streams would wait behind them. Each generation of a log gets the same answer, so a log seldom has to move.
func partitionFor(host, path string, partitions int32, size int64) int32 {
	count := uint32(partitions)
	home := crc32.ChecksumIEEE([]byte(host)) % count
	if size < HotStream || count == 1 {
		return int32(home)
	}
	return int32((home + 1 + crc32.ChecksumIEEE([]byte(host+path))%(count-1)) % count)
}
