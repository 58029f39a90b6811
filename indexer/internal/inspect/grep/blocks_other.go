//go:build !amd64

package grep

func blocksWithout(firsts, seconds []byte, first, second byte) (length int) {
	return portableBlocksWithout(firsts, seconds, first, second)
}
