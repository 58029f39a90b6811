// Package delimited splits a record of CSV or TSV into its cells, however its writer quotes them.
package delimited

import (
	"bytes"
	"errors"
	"strings"
)

// quoting is a way in which programs write a quote inside a cell.
type quoting uint8

const (
	doubled     quoting = iota // as in RFC 4180
	backslashed                // as MySQL, PHP and Spark do
	loose                      // A cell that is not properly quoted is plain text.
	unquoted                   // A quote is a character like any other.
)

// ErrOpenQuote says that the text ends inside a quoted cell.
var ErrOpenQuote = errors.New("a quote is not closed")

var (
	errAfterQuote  = errors.New("text follows a closing quote")
	backslashQuote = []byte(`\"`)
)

// Record is one goroutine's. Its zero value is ready.
type Record struct {
	// Cells have no spaces around them, unless those were quoted.
	Cells [][]byte
}

// Split fills Cells in the way of quoting that fits the number of columns best.
// If the record has more, one further cell holds all the rest of the text.
func (r *Record) Split(text []byte, separator byte, columns int) error {
	count := func(way quoting) int {
		if r.split(text, separator, columns, way) != nil {
			return 0
		}
		return len(r.Cells)
	}
	standard := count(doubled)
	// Writers that use these separators always quote, so an open quote there means that the record is cut short.
	alwaysQuoted := strings.IndexByte(",; ", separator) >= 0
	switch {
	case standard == columns:
	case bytes.Contains(text, backslashQuote) && count(backslashed) >= max(1, min(standard, columns)):
	case !alwaysQuoted && (count(loose) >= columns || count(unquoted) >= columns):
	case !alwaysQuoted:
		return r.split(text, separator, columns, loose)
	default:
		return r.split(text, separator, columns, doubled)
	}
	return nil
}

// Length gives the length of the first record in text, without its line end. That is
// its first line, unless a quoted cell goes on in later ones and is properly closed there.
func Length(text []byte, separator byte) int {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	if bytes.IndexByte(line, '"') < 0 {
		return len(line)
	}
	length := -1
	for _, way := range []quoting{doubled, backslashed} {
		if end := recordEnd(text, separator, way); end >= 0 && (length < 0 || end < length) {
			length = end
		}
	}
	return max(length, len(line))
}

// recordEnd gives -1 if a quoted cell is not properly closed.
func recordEnd(text []byte, separator byte, way quoting) int {
	rest, ends := text, string([]byte{separator, '\n'})
	for {
		rest = skipSpaces(rest, separator)
		if len(rest) > 0 && rest[0] == '"' {
			var err error
			_, rest, err = quotedCell(rest[1:], separator, way)
			if err != nil {
				return -1
			}
		}
		next := bytes.IndexAny(rest, ends)
		if next < 0 {
			return len(text)
		} else if rest[next] == '\n' {
			return len(text) - len(rest) + next
		}
		rest = rest[next+1:]
	}
}

func (r *Record) split(text []byte, separator byte, limit int, way quoting) error {
	r.Cells = r.Cells[:0]
	for more := true; more; {
		if len(r.Cells) == limit {
			r.Cells = append(r.Cells, bytes.Trim(text, string([]byte{' ', separator})))
			break
		}
		text = skipSpaces(text, separator)
		if len(text) > 0 && text[0] == '"' && way != unquoted {
			cell, rest, err := quotedCell(text[1:], separator, way)
			if err == nil && len(rest) > 0 && rest[0] != separator {
				err = errAfterQuote
			}
			if err == nil {
				r.Cells = append(r.Cells, cell)
				_, text, more = bytes.Cut(rest, []byte{separator})
				continue
			} else if way != loose {
				return err
			}
		}
		var cell []byte
		cell, text, more = bytes.Cut(text, []byte{separator})
		r.Cells = append(r.Cells, plainCell(bytes.TrimRight(cell, " ")))
	}
	return nil
}

func skipSpaces(text []byte, separator byte) []byte {
	for len(text) > 0 && text[0] == ' ' && separator != ' ' {
		text = text[1:]
	}
	return text
}

// plainCell takes the backslashes from a cell's quotes if each has one. In JSON, for example, only some have.
func plainCell(cell []byte) []byte {
	if bytes.IndexByte(cell, '"') < 0 || bytes.Count(cell, backslashQuote) < bytes.Count(cell, []byte(`"`)) {
		return cell
	}
	return unescape(cell, backslashed)
}

// quotedCell takes the text after an opening quote. The rest is empty, or starts with the separator or a line end.
func quotedCell(text []byte, separator byte, way quoting) (cell, rest []byte, err error) {
	special, escaped := `"`, false
	if way == backslashed {
		special = `"\`
	}
	for end := 0; end < len(text); end += 2 {
		next := bytes.IndexAny(text[end:], special)
		if next < 0 {
			break
		}
		end += next
		cell, rest = text[:end], text[end+1:]
		if text[end] == '\\' || (len(rest) > 0 && rest[0] == '"') {
			escaped = true
			continue
		}
		rest = skipSpaces(rest, separator)
		if len(rest) > 0 && rest[0] != separator && rest[0] != '\n' {
			return nil, nil, errAfterQuote
		}
		if escaped {
			cell = unescape(cell, way)
		}
		return cell, rest, nil
	}
	return nil, nil, ErrOpenQuote
}

func unescape(cell []byte, way quoting) []byte {
	plain := make([]byte, 0, len(cell))
	for i := 0; i < len(cell); i++ {
		pair := string(cell[i:min(i+2, len(cell))])
		if pair == `""` || (way == backslashed && (pair == `\"` || pair == `\\`)) {
			i++
		}
		plain = append(plain, cell[i])
	}
	return plain
}
