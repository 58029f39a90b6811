package grep

// blocksWithout is portableBlocksWithout in SSE2, which every such processor has.
//
//go:noescape
func blocksWithout(firsts, seconds []byte, first, second byte) (length int)
