package content

import (
	"bytes"
	"errors"
)

var errCompressed = errors.New("it is compressed; unpack it on the way, as with zcat or zstdcat")

// CheckText says why an input that cannot be searched like a file, and begins with head, is clearly
// not text. unit is the width of a newline in its encoding.
func CheckText(head []byte, unit int) error {
	head = head[:min(len(head), Window)]
	sample := bytes.TrimLeft(head, "\x00")
	switch {
	case formatOf(head, false) != nil:
		return errCompressed
	case hasSignature(head) || (unit == 1 && !hasLine(sample) && looksBinary(sample, "")):
		return ErrBinary
	}
	return nil
}
