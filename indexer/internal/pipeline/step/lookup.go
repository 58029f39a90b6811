package step

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step/table"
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

// lookupView is where one step finds its key and its columns in a sheet.
type lookupView struct {
	index   *table.Index
	columns []int
}

// lookupReader settles on its columns at the first reading, since they name fields.
type lookupReader struct {
	field, key string
	columns    []string
}

func (c *Lookup) compile(b *builder) (action, error) {
	if c.Field == "" {
		return nil, errors.New("name the field to look up, as in field: host.name")
	}
	comma, err := separator(c.Separator)
	if c.Separator == "" {
		comma = table.AnySeparator
	}
	err = errors.Join(err, b.reads(c.Field))
	if err != nil {
		return nil, err
	}
	reader := &lookupReader{field: c.Field, key: c.Key, columns: sortedKeys(c.Columns)}
	t, err := openTable(b.Env, c.File, table.CSV(comma), reader.view)
	if err != nil {
		return nil, config.At(err, "file")
	}
	b.usesTable()
	fields := make([]func() document.Field, len(reader.columns))
	for i, column := range reader.columns {
		fields[i], err = b.lookupField(cmp.Or(c.Columns[column], column), len(c.Columns) == 0)
		if err != nil {
			return nil, config.At(fmt.Errorf("the column %q: %w", column, err), "columns", column)
		}
	}
	return func(e *Event, key []byte) error {
		view := t.Get()
		row := view.index.Find(key, &e.lookup)
		for i, column := range view.columns {
			e.setText(fields[i](), row.Cell(column))
		}
		return nil
	}, nil
}

// lookupField gives the field for a column. A header's TEAM or Team fills team, unless a rule names it as it
// is written. That is known only once all rules are compiled, so the result is for when events arrive.
func (b *builder) lookupField(name string, fromHeader bool) (func() document.Field, error) {
	target, catalog := name, b.Catalog
	if first, _ := utf8.DecodeRuneInString(name); fromHeader && unicode.IsUpper(first) {
		if _, err := b.Writable(strings.ToLower(name)); err == nil {
			target = strings.ToLower(name)
			b.touch(name)
		}
	}
	field, err := b.Write(target, "keyword")
	return sync.OnceValue(func() document.Field {
		if asWritten, used := catalog.Used(name); used {
			return asWritten
		}
		return field
	}), err
}

func (r *lookupReader) view(sheet *table.Sheet) (*lookupView, error) {
	places, err := r.places(sheet.Header)
	if err != nil {
		return nil, err
	}
	for place, row := range sheet.Rows() {
		if r.continuesHeader(sheet.Header, row, places[0]) {
			return nil, fmt.Errorf("line %d looks like a second header row; keep one, or if it is data, move it further down", place.Line)
		}
		break
	}
	if sheet.WideLine > 0 {
		return nil, fmt.Errorf("line %d has more cells than the header; put quotes around a cell that holds the separator", sheet.WideLine)
	}
	view := &lookupView{index: sheet.Index(places[0]), columns: places[1:]}
	for _, column := range view.columns {
		if line := view.index.Conflict(column); line > 0 {
			return nil, fmt.Errorf("line %d repeats an earlier key with other values; keep one of the rows", line)
		}
	}
	return view, nil
}

// places gives the position of the key and then of each chosen column.
func (r *lookupReader) places(header []string) (places []int, err error) {
	if r.key == "" {
		r.key, err = columnNamedLike(r.field, header)
		if err != nil {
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
func (r *lookupReader) continuesHeader(header []string, row table.Row, key int) bool {
	same := func(name string, cell []byte) bool { return strings.EqualFold(name, string(cell)) }
	names := append(namesLike(r.field), r.key, "")
	return !slices.EqualFunc(header, row, same) && slices.ContainsFunc(names, func(name string) bool { return same(name, row.Cell(key)) })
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
