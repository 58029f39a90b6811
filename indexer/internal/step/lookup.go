package step

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tailrace-logs/tailrace/indexer/internal/document"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Lookup adds the row of a CSV file whose key is a field's value, in any letter case.
type Lookup struct {
	File      string            `yaml:"file" json:"file,omitempty"`
	Field     string            `yaml:"field" json:"field,omitempty"`
	Key       string            `yaml:"key" json:"key,omitempty"`
	Columns   map[string]string `yaml:"columns" json:"columns,omitempty"`
	Separator string            `yaml:"separator" json:"separator,omitempty"`
}

// rows maps keys, in lower case, to the cells of the chosen columns.
type rows map[string][][]byte

// lookupReader settles on its columns at the first reading, since they name fields.
type lookupReader struct {
	comma      byte
	field, key string
	columns    []string
}

func (c *Lookup) compile(b *builder) (action, error) {
	if c.Field == "" {
		return nil, errors.New("name the field to look up, as in field: host.name")
	}
	comma, err := separator(c.Separator)
	if err = errors.Join(err, b.reads(c.Field)); err != nil {
		return nil, err
	}
	reader := &lookupReader{comma: comma, field: c.Field, key: c.Key, columns: sortedKeys(c.Columns)}
	t, err := openTable(b.Env, c.File, reader.read)
	if err != nil {
		return nil, config.At(err, "file")
	}
	b.usesTable()
	fields := make([]document.Field, len(reader.columns))
	for i, column := range reader.columns {
		if fields[i], err = b.Write(cmp.Or(c.Columns[column], column), "keyword"); err != nil {
			return nil, config.At(fmt.Errorf("the column %q: %w", column, err), "columns", column)
		}
	}
	return func(e *Event, key []byte) error {
		e.setAll(fields, (*t.get())[string(e.lower(key))])
		return nil
	}, nil
}

func (r *lookupReader) read(raw []byte) (*rows, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("the file is not in UTF-8; save it as CSV UTF-8")
	}
	records := csv.NewReader(strings.NewReader(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))))
	records.Comma, records.FieldsPerRecord, records.TrimLeadingSpace = rune(r.comma), -1, r.comma > ' '
	header, err := nextRecord(records)
	if err != nil {
		return nil, fmt.Errorf("the file has no header: %w", err)
	}
	places, err := r.places(header)
	if err != nil {
		return nil, err
	}
	found := rows{}
	for first := true; ; first = false {
		record, err := nextRecord(records)
		if errors.Is(err, io.EOF) {
			return &found, nil
		} else if err != nil {
			return nil, err
		}
		if err = found.add(record, len(header), places); first && r.continuesHeader(header, record, places[0]) {
			err = errors.New("looks like a second header row; keep one, or if it is data, move it further down")
		}
		if err != nil {
			line, _ := records.FieldPos(0)
			return nil, fmt.Errorf("line %d %w", line, err)
		}
	}
}

// nextRecord passes over empty rows, and leaves out the empty cells at a row's end.
func nextRecord(records *csv.Reader) (record []string, err error) {
	for len(record) == 0 && err == nil {
		record, err = records.Read()
		for i := range record {
			record[i] = strings.TrimSpace(record[i])
		}
		for len(record) > 0 && record[len(record)-1] == "" {
			record = record[:len(record)-1]
		}
	}
	return record, err
}

// places gives the position of the key and then of each chosen column.
func (r *lookupReader) places(header []string) (places []int, err error) {
	if len(header) < 2 {
		return nil, fmt.Errorf("the first row must name a key and at least one more column, with %q between them, and is %.60q; remove any title above it, or set separator", r.comma, header[0])
	}
	if r.key == "" {
		if r.key, err = columnNamedLike(r.field, header); err != nil {
			return nil, err
		}
	}
	if len(r.columns) == 0 {
		r.columns = slices.DeleteFunc(slices.Clone(header), func(name string) bool { return name == "" || strings.EqualFold(name, r.key) })
	}
	for _, column := range slices.Concat([]string{r.key}, r.columns) {
		same := func(name string) bool { return strings.EqualFold(name, column) }
		at := slices.IndexFunc(header, same)
		if at < 0 {
			return nil, config.Unknown("column", column, header)
		}
		if slices.ContainsFunc(header[at+1:], same) {
			return nil, fmt.Errorf("two columns are named %q; rename one", column)
		}
		places = append(places, at)
	}
	return places, nil
}

// continuesHeader says that the row has, where a key belongs, nothing or a column's name. One that only repeats the header does no harm.
func (r *lookupReader) continuesHeader(header, row []string, key int) bool {
	if key >= len(row) {
		return true
	}
	names := append(namesLike(r.field), r.key, "")
	return !slices.EqualFunc(header, row, strings.EqualFold) && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, row[key]) })
}

// namesLike gives for host.name: host.name, host_name, hostname, host and name.
func namesLike(field string) []string {
	return append([]string{field, strings.ReplaceAll(field, ".", "_"), strings.ReplaceAll(field, ".", "")}, strings.Split(field, ".")...)
}

// columnNamedLike goes by name, since people reorder columns.
func columnNamedLike(field string, header []string) (string, error) {
	for _, name := range namesLike(field) {
		if at := slices.IndexFunc(header, func(column string) bool { return strings.EqualFold(column, name) }); at >= 0 {
			return header[at], nil
		}
	}
	return "", fmt.Errorf("no column is named like the field %s; set key to one of: %s", field, strings.Join(header, ", "))
}

func (r rows) add(record []string, width int, places []int) error {
	if len(record) > width {
		return errors.New("has more cells than the header; put quotes around a cell that holds the separator")
	}
	cells := make([][]byte, len(places))
	for i, at := range places {
		if at < len(record) {
			cells[i] = []byte(record[at])
		}
	}
	key := string(bytes.ToLower(cells[0]))
	if former, repeated := r[key]; repeated && !slices.EqualFunc(former, cells[1:], bytes.Equal) {
		return errors.New("repeats an earlier key with other values; keep one of the rows")
	}
	if key != "" {
		r[key] = cells[1:]
	}
	return nil
}
