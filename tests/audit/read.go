package audit

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// reader cuts a file into events.
type reader struct {
	*file
	// open holds the whole lines of the last event, and line the bytes after them. Both may go on in the next life.
	open, line []byte
}

// readLives reads lives of which each continues the one before.
func readLives(specs []File) (*file, error) {
	r := reader{file: &file{File: specs[len(specs)-1]}}
	for _, spec := range specs {
		l := &life{file: r.file, name: cmp.Or(spec.Content, spec.Path), start: r.offset()}
		if err := r.read(l.name); err != nil {
			return nil, fmt.Errorf("%s: %w", l.name, err)
		}
		l.end = r.offset()
		r.lives = append(r.lives, l)
	}
	// A last line with no end stands alone, even if it continues a trace.
	r.endEvent()
	if !r.Growing {
		r.add(r.line)
	}
	return r.file, nil
}

func (r *reader) offset() uint64 { return r.end + uint64(len(r.open)+len(r.line)) }

func (r *reader) read(name string) error {
	stored, err := os.Open(name)
	if err != nil {
		return err
	}
	defer stored.Close()
	var content io.Reader = stored
	if strings.HasSuffix(name, ".gz") {
		content, err = gzip.NewReader(stored)
		if err != nil {
			return err
		}
	}
	for lines := bufio.NewReaderSize(content, 1<<16); ; {
		part, err := lines.ReadBytes('\n')
		r.line = append(r.line, part...)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case bytes.HasSuffix(r.Format.unwrap(r.line), []byte("\n")):
			r.endLine()
		}
	}
}

func (r *reader) endLine() {
	if start := r.Format.Start; start == nil || r.Format.ByLine || start.MatchString(r.Format.text(r.line)) {
		r.endEvent()
	}
	first := len(r.open) == 0
	r.open = append(r.open, r.line...)
	r.line = r.line[:0]
	if first && blank(r.Format.text(r.open)) {
		r.endEvent()
	}
}

func (r *reader) endEvent() {
	r.add(r.open)
	r.open = r.open[:0]
}
