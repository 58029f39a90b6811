package step

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/delimited"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// CSV reads one record.
type CSV struct {
	Columns    []string `yaml:"columns" json:"columns,omitempty"`
	Field      string   `yaml:"field" json:"field,omitempty"`
	Separator  string   `yaml:"separator" json:"separator,omitempty"`
	Header     bool     `yaml:"header" json:"header,omitempty"`
	ByPosition bool     `yaml:"by_position" json:"by_position,omitempty"`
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
	places := make(columns, len(c.Columns))
	for i, name := range c.Columns {
		var err error
		places[i] = skippedColumn
		if name != "-" && name != "" {
			places[i], err = b.capture(name, formats)
		}
		if err != nil {
			return nil, config.At(err, "columns", i)
		}
	}
	r := &csvReader{names: c.Columns, places: places, comma: comma, keepExtra: b.extraCells(places)}
	switch {
	case !c.Header:
		return r.inOrder(places), nil
	case c.ByPosition || b.current.input != document.Message:
		return r.droppingHeader(r.inOrder(places)), nil
	}
	r.later = newHeaderFinder(c.Columns, comma)
	b.steps.IsHeader = func(line []byte, first bool) bool { return first || r.later.isHeader(line) }
	return r.droppingHeader(r.byHeader()), nil
}

// csvReader is a compiled CSV.
type csvReader struct {
	names     []string
	places    columns
	comma     byte
	keepExtra func(e *Event, text []byte)
	later     *headerFinder // nil if the header's order is ignored
}

func (r *csvReader) inOrder(places columns) action {
	errCount := fmt.Errorf("the record does not have %d columns separated by %q", len(places), r.comma)
	return func(e *Event, text []byte) error {
		if err := e.record.Split(text, r.comma, len(places)); err != nil {
			return err
		}
		if len(e.record.Cells) < len(places) {
			return errCount
		}
		if len(e.record.Cells) > len(places) {
			r.keepExtra(e, e.record.Cells[len(places)])
		}
		return places.fill(e, e.record.Cells)
	}
}

// byHeader takes the columns in the order of the file's header, and in the config's where that is not known.
func (r *csvReader) byHeader() action {
	usual, learnt := r.inOrder(r.places), perHeader(r.compileHeader)
	return func(e *Event, text []byte) error {
		switch {
		case e.MissedHeader:
			return cmp.Or(usual(e, text), errGuessedColumns)
		case e.First || len(e.Header) == 0:
			return usual(e, text)
		}
		return learnt(e, text)
	}
}

func (r *csvReader) compileHeader(header []byte) action {
	var record delimited.Record
	if err := record.Split(header, r.comma, len(header)); err != nil {
		return r.inOrder(r.places)
	}
	order, err := matchHeader(r.names, record.Cells)
	switch {
	case err != nil:
		return func(*Event, []byte) error { return err }
	case order == nil:
		return r.inOrder(r.places)
	}
	places := slices.Repeat(columns{skippedColumn}, len(order))
	for cell, column := range order {
		if column >= 0 {
			places[cell] = r.places[column]
		}
	}
	return r.inOrder(places)
}

// droppingHeader drops a file's first line, and later headers. A rotated file may have no header, so one whose typed cells have their types is a record.
func (r *csvReader) droppingHeader(read action) action {
	typed := slices.ContainsFunc(r.names, typedColumn.MatchString)
	return func(e *Event, text []byte) error {
		err := read(e, text)
		if (e.First && (err != nil || !typed)) || r.later.isHeader(text) {
			e.dropped = true
			return nil
		}
		return err
	}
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
