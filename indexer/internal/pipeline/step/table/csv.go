package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/delimited"
)

const (
	maxCSV = 512 << 20
	// maxRow also ends the search for a quote that is never closed.
	maxRow = 1 << 20
	// maxColumns is far more than a spreadsheet holds.
	maxColumns = 1 << 16
)

var (
	errEncoding = errors.New("the file is not in UTF-8; save it as CSV UTF-8")
	errLongRow  = fmt.Errorf("is longer than the limit of %d MiB; close its quotes, or shorten it", maxRow>>20)
)

// AnySeparator has the header row show which of the usual separators a file has.
const AnySeparator = 0

// CSV is the format of a file with one header row.
func CSV(separator byte) Format[Sheet] {
	return Format[Sheet]{Name: "csv" + string(separator), Limit: maxCSV, Read: func(file io.Reader, _ int64) (*Sheet, error) {
		return readCSV(file, separator)
	}}
}

func readCSV(file io.Reader, separator byte) (*Sheet, error) {
	rows := newRowReader(file, separator)
	cells, err := rows.next(maxColumns)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the file is empty; give it a header row")
	} else if err != nil {
		return nil, err
	}
	var header []string
	for _, cell := range cells {
		header = append(header, string(cell))
	}
	if len(header) < 2 {
		return nil, fmt.Errorf("the first row must name a key and at least one more column, with %q between them, and is %.60q; remove any title above it, or set separator", rows.separator, header[0])
	}
	packer := newPacker(header)
	for {
		cells, err := rows.next(len(header))
		if errors.Is(err, io.EOF) {
			return packer.finish(), nil
		} else if err != nil {
			return nil, err
		}
		packer.add(rows.line, cells)
	}
}

type rowReader struct {
	text      *bufio.Reader
	ended     bool // text holds all the rest of the file
	separator byte
	record    delimited.Record
	line      int // on which the last row began
	lines     int // how many have been read
}

func newRowReader(file io.Reader, separator byte) *rowReader {
	text := &plainText{source: transform.NewReader(file, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator))}
	return &rowReader{text: bufio.NewReaderSize(text, 2*maxRow), separator: separator}
}

// next passes over empty rows, and leaves out the empty cells at a row's end. The cells last until the next call.
func (r *rowReader) next(columns int) (cells [][]byte, err error) {
	for len(cells) == 0 {
		row, err := r.row()
		if err != nil {
			return nil, err
		}
		if err := r.record.Split(row, r.separator, columns); err != nil {
			return nil, r.explain(err)
		}
		cells = r.record.Cells
		for i := range cells {
			cells[i] = bytes.TrimSpace(cells[i])
		}
		for len(cells) > 0 && len(cells[len(cells)-1]) == 0 {
			cells = cells[:len(cells)-1]
		}
	}
	return cells, nil
}

func (r *rowReader) explain(err error) error {
	if rest, _ := r.text.Peek(r.text.Buffered()); !r.ended && errors.Is(err, delimited.ErrOpenQuote) && bytes.IndexByte(rest, '"') < 0 {
		return fmt.Errorf("the row after line %d %w", r.line-1, errLongRow)
	}
	return fmt.Errorf("line %d: %w", r.line, err)
}

// row gives the next row's text.
func (r *rowReader) row() ([]byte, error) {
	size := maxRow
	if r.ended {
		size = min(size, r.text.Buffered())
	}
	ahead, err := r.text.Peek(size)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	r.ended = r.ended || err != nil
	if len(ahead) == 0 {
		return nil, io.EOF
	}
	if r.separator == AnySeparator {
		r.separator = likelySeparator(ahead)
	}
	length := delimited.Length(ahead, r.separator)
	if length == maxRow {
		return nil, fmt.Errorf("the row after line %d %w", r.lines, errLongRow)
	}
	row := ahead[:length]
	r.line = r.lines + 1
	r.lines += 1 + bytes.Count(row, []byte("\n"))
	_, err = r.text.Discard(min(length+1, len(ahead)))
	if r.line == 1 && len(row) == len("sep=;") && bytes.HasPrefix(row, []byte("sep=")) { // Excel's way to name it
		r.separator = row[len(row)-1]
		return nil, err
	}
	return row, err
}

var quotedText = regexp.MustCompile(`"[^"]*"`)

// likelySeparator gives the one that the first row has most often.
func likelySeparator(text []byte) byte {
	header, _, _ := bytes.Cut(bytes.TrimLeft(text, " \n"), []byte("\n"))
	header = quotedText.ReplaceAll(header, nil)
	return slices.MaxFunc([]byte(",;\t|"), func(a, b byte) int { return bytes.Count(header, []byte{a}) - bytes.Count(header, []byte{b}) })
}

// plainText makes every line end in LF, and stops at what no table holds.
type plainText struct {
	source  io.Reader
	afterCR bool
}

func (t *plainText) Read(buffer []byte) (int, error) {
	n, err := t.source.Read(buffer)
	text := buffer[:n]
	if errors.Is(err, encoding.ErrInvalidUTF8) || bytes.IndexByte(text, 0) >= 0 {
		return 0, errEncoding
	}
	if t.afterCR || bytes.IndexByte(text, '\r') >= 0 {
		text = t.withoutCR(text)
	}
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
