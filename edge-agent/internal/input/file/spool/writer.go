package spool

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/content"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/quota"
)

// writer appends small gzip members that end with a line, so that the file is
// whole wherever the cap or a full disk stops it.
type writer struct {
	Request
	room *quota.Share
	file *os.File
	size int64
	end  content.Mark

	member  bytes.Buffer
	encoder *gzip.Writer
}

func (w *writer) copy() error {
	w.encoder, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	buffer := make([]byte, content.Window+step)
	for {
		known := int(w.end.Len)
		n, readErr := w.From.ReadAt(buffer[:known+step], w.end.Start())
		if n > known {
			if lines := w.Encoding.LastLineEnd(buffer[known:n]); lines > 0 && readErr == nil {
				n = known + lines
			}
			if err := w.write(buffer[:n]); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return readErr
		}
		if time.Now().After(w.Until) {
			return ErrUnfinished
		}
	}
}

// write takes data that starts with the bytes under w.end.
func (w *writer) write(data []byte) error {
	end := content.MarkOf(data, w.end.Start()+int64(len(data)))
	w.member.Reset()
	w.encoder.Reset(&w.member)
	if w.size == 0 {
		w.encoder.Comment = fmt.Sprintf(comment, version, w.end.Start())
	} else {
		data = data[w.end.Len:]
	}
	_, _ = w.encoder.Write(data) // a bytes.Buffer takes everything
	_ = w.encoder.Close()
	size := int64(w.member.Len())
	// The room is taken first, since other files may be spooled at the same time.
	if fits := w.room.Take(size, w.Limit); !fits {
		return errors.New("the spool is full; raise limits.spool")
	}
	if _, err := w.file.Write(w.member.Bytes()); err != nil {
		w.room.Add(-size)
		return err
	}
	w.size += size
	w.end = end
	return nil
}
