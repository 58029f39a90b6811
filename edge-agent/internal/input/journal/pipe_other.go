//go:build !linux

package journal

import (
	"errors"
	"io"
	"os"
	"time"
)

func newPipe(time.Duration) (io.ReadCloser, *os.File, error) {
	return nil, nil, errors.New("the journal can be read only on Linux")
}
