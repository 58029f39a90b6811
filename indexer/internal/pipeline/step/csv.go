package step

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// CSV reads one record.
type CSV struct {
	Columns    []string `yaml:"columns" json:"columns,omitempty"`
	Field      string   `yaml:"field" json:"field,omitempty"`
	Separator  string   `yaml:"separator" json:"separator,omitempty"`
	Header     bool     `yaml:"header" json:"header,omitempty"`
	TimeFormat []string `yaml:"time_format" json:"time_format,omitempty"`
}

// Shorthand implements config.Shorthand.
func (*CSV) Shorthand() string { return "columns" }

func separator(text string) (byte, error) {
	switch {
	case text == "":
		return ',', nil
	case text == `\t` || text == "tab":
		return '\t', nil
	case len(text) > 1 || text == `"` || text == "\n" || text == "\r":
		return 0, config.At(errors.New(`use one ASCII character, such as ";", or tab`), "separator")
	}
	return text[0], nil
}

var typedColumn = regexp.MustCompile(`^@timestamp$|:(?:long|double|boolean|ip)$`)

func (c *CSV) compile(b *builder) (action, error) {
	comma, commaErr := separator(c.Separator)
	formats, formatErr := timeFormats(c.TimeFormat)
	if err := errors.Join(b.parses(c.Field), commaErr, config.At(formatErr, "time_format")); err != nil {
		return nil, err
	}
	if len(c.Columns) == 0 {
		return nil, errors.New(`name the columns, as in [user.name, "-", "bytes:long"]`)
	}
	if c.Header && b.readsChanging {
		return nil, errChangingDrop
	}
	columns := make([]capture, len(c.Columns))
	for i, name := range c.Columns {
		var err error
		if name == "-" || name == "" {
			columns[i].set = func(*Event, []byte) error { return nil }
		} else {
			columns[i], err = b.capture(name, formats)
		}
		if err != nil {
			return nil, config.At(err, "columns", i)
		}
	}
	errCount := fmt.Errorf("the record does not have %d columns separated by %q", len(columns), comma)
	read := func(e *Event, text []byte) (fault error) {
		fault = e.splitRecord(text, comma, len(columns)+1)
		if fault != nil {
			return fault
		}
		if len(e.cells) != len(columns) {
			return errCount
		}
		for i, cell := range e.cells {
			if err := columns[i].fill(e, cell); fault == nil {
				fault = err
			}
		}
		return fault
	}
	if !c.Header {
		return read, nil
	}
	// A rotated file may have no header. A first line whose typed cells have their types is a record.
	typed := slices.ContainsFunc(c.Columns, typedColumn.MatchString)
	return func(e *Event, text []byte) error {
		err := read(e, text)
		if e.First && (err != nil || !typed) {
			e.dropped = true
			return nil
		}
		return err
	}, nil
}

var errAfterQuote = errors.New("text follows a closing quote")

// splitRecord fills e.cells with up to limit cells, without the spaces around them.
func (e *Event) splitRecord(text []byte, comma byte, limit int) error {
	e.cells = e.cells[:0]
	for more := true; more && len(e.cells) < limit; {
		for len(text) > 0 && text[0] == ' ' && comma != ' ' {
			text = text[1:]
		}
		var quoted, cell []byte
		if len(text) > 0 && text[0] == '"' {
			quoted, text = e.quotedCell(text[1:])
			if quoted == nil {
				return errOpenQuote
			}
		}
		cell, text, more = bytes.Cut(text, []byte{comma})
		cell = bytes.TrimRight(cell, " ")
		if quoted != nil {
			if len(cell) > 0 {
				return errAfterQuote
			}
			cell = quoted
		}
		e.cells = append(e.cells, cell)
	}
	return nil
}

// quotedCell gives nil if the quote is not closed.
func (e *Event) quotedCell(text []byte) (cell, rest []byte) {
	for end, doubled := 0, false; ; end, doubled = end+2, true {
		next := bytes.IndexByte(text[end:], '"')
		if next < 0 {
			return nil, nil
		}
		end += next
		if end+1 < len(text) && text[end+1] == '"' {
			continue
		}
		if doubled {
			return bytes.ReplaceAll(text[:end], []byte(`""`), []byte(`"`)), text[end+1:]
		}
		return text[:end], text[end+1:]
	}
}
