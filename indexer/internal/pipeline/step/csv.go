package step

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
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
	keepExtra := b.extraCells(columns)
	errCount := fmt.Errorf("the record does not have %d columns separated by %q", len(columns), comma)
	read := func(e *Event, text []byte) (fault error) {
		fault = e.record.Split(text, comma, len(columns))
		if fault != nil {
			return fault
		}
		if len(e.record.Cells) < len(columns) {
			return errCount
		}
		if len(e.record.Cells) > len(columns) {
			keepExtra(e, e.record.Cells[len(columns)])
		}
		for i, cell := range e.record.Cells[:len(columns)] {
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

// extraCells gives what becomes of the text after the last column. It stays in the message, unless a column
// replaces that. It may then be the end of a message whose separator was not quoted, so it gets a field.
func (b *builder) extraCells(columns []capture) func(e *Event, text []byte) {
	if !slices.ContainsFunc(columns, func(c capture) bool { return c.field == document.Message }) {
		return func(*Event, []byte) {}
	}
	field, _ := b.Write("csv.extra", "") // The name is valid, so this cannot fail.
	return func(e *Event, text []byte) { e.setText(field, text) }
}
