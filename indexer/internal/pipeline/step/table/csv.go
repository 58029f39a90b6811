package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxCSV = 512 << 20
	// maxRow also ends the search for a quote that is never closed.
	maxRow = 1 << 20
)

var (
	errEncoding = errors.New("the file is not in UTF-8; save it as CSV UTF-8")
	errLongRow  = fmt.Errorf("is longer than the limit of %d MiB; close its quotes, or shorten it", maxRow>>20)
)

// CSV is the format of a file with one header row.
func CSV(separator byte) Format[Sheet] {
	return Format[Sheet]{Name: "csv" + string(separator), Limit: maxCSV, Read: func(file io.Reader, _ int64) (*Sheet, error) {
		return readCSV(file, separator)
	}}
}

func readCSV(file io.Reader, separator byte) (*Sheet, error) {
	rows := newRowReader(file, separator)
	header, err := rows.next()
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the file is empty; give it a header row")
	} else if err != nil {
		return nil, err
	}
	if len(header) < 2 {
		return nil, fmt.Errorf("the first row must name a key and at least one more column, with %q between them, and is %.60q; remove any title above it, or set separator", separator, header[0])
	}
	packer := newPacker(slices.Clone(header))
	for {
		cells, err := rows.next()
		if errors.Is(err, io.EOF) {
			return packer.finish(), nil
		} else if err != nil {
			return nil, err
		}
		packer.add(rows.line, cells)
	}
}

type rowReader struct {
	text    *plainText
	records *csv.Reader
	line    int // on which the last row began
}

func newRowReader(file io.Reader, separator byte) *rowReader {
	text := &plainText{source: transform.NewReader(file, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator))}
	records := csv.NewReader(text)
	records.Comma = rune(separator)
	records.FieldsPerRecord = -1
	records.TrimLeadingSpace = separator > ' '
	records.ReuseRecord = true
	return &rowReader{text: text, records: records}
}

// next passes over empty rows, and leaves out the empty cells at a row's end. The slice lasts until the next call.
func (r *rowReader) next() (cells []string, err error) {
	for len(cells) == 0 {
		r.text.inRow = 0
		cells, err = r.records.Read()
		if errors.Is(err, errLongRow) {
			return nil, fmt.Errorf("the row after line %d %w", r.line, err)
		} else if err != nil {
			return nil, err
		}
		r.line, _ = r.records.FieldPos(0)
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
	}
	return cells, nil
}

// plainText makes every line end in LF, and stops at what no table holds.
type plainText struct {
	source  io.Reader
	inRow   int // the bytes read since a row began, give or take the CSV reader's buffer
	afterCR bool
}

func (t *plainText) Read(buffer []byte) (int, error) {
	if t.inRow > maxRow {
		return 0, errLongRow
	}
	n, err := t.source.Read(buffer)
	text := buffer[:n]
	if errors.Is(err, encoding.ErrInvalidUTF8) || bytes.IndexByte(text, 0) >= 0 {
		return 0, errEncoding
	}
	if t.afterCR || bytes.IndexByte(text, '\r') >= 0 {
		text = t.withoutCR(text)
	}
	t.inRow += len(text)
	return len(text), err
}

func (t *plainText) withoutCR(text []byte) []byte {
	kept := text[:0]
	for _, b := range text {
		switch {
		case b == '\r':
			kept = append(kept, '\n')
		case b != '\n' || !t.afterCR:
			kept = append(kept, b)
		}
		t.afterCR = b == '\r'
	}
	return kept
}
