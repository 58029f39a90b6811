package ship

import (
	"hash/crc32"
	"math/rand/v2"
)

const (
	// NoPartition is the partition of a stream that has sent nothing.
	NoPartition = -1
	// HotStream is the length from which a stream compresses well alone, and is worth another partition than its host's.
	HotStream = 16 << 20
)

// Predecessor is the stream that a new one takes over from, as in a rotation. It is zero if there is none.
type Predecessor struct {
	Partition int32
	Length    int64
}

// partitionFor keeps a host's streams together, so that they compress together, and moves hot ones on.
// Those stay out of the host's own partition, where its other streams would wait behind them.
func partitionFor(host string, partitions int32, backlog int64, before Predecessor) int32 {
	home := int32(crc32.ChecksumIEEE([]byte(host)) % uint32(partitions))
	switch {
	case before.Length >= HotStream:
		next := (before.Partition + 1) % partitions
		if next == home {
			next = (next + 1) % partitions
		}
		return next
	case backlog >= HotStream && partitions > 1:
		return (home + 1 + rand.N(partitions-1)) % partitions
	}
	return home
}
