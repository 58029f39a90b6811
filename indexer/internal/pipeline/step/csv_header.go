package step

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var errGuessedColumns = errors.New("reading began after the file's header, so the columns were taken in the step's order; if that is always right, set by_position: true")

var errUnclearHeader = errors.New("the file's header has other columns than the step, in other places; name the step's columns as the header does")

// timeColumns are what headers call the column for @timestamp.
var timeColumns = []string{"timestamp", "time", "datetime", "date", "ts"}

// columnSpellings gives the header cells that mean a column, best first: user.name:keyword is user_name, User Name or name.
func columnSpellings(column string) []string {
	name, _, _ := strings.Cut(column, ":")
	if name == "@timestamp" {
		return timeColumns
	}
	return []string{plainName(name), plainName(name[strings.LastIndexByte(name, '.')+1:])}
}

func plainName(name string) string { return string(appendPlainName(nil, []byte(name))) }

// appendPlainName keeps the letters and digits, in lower case.
func appendPlainName(dst, name []byte) []byte {
	for _, r := range string(name) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		}
	}
	return dst
}

// headerFinder finds a header that is not a file's first line, as after a title or where files were joined.
type headerFinder struct {
	// spellings has the index of the column for each cell that names one.
	spellings map[string]int
	columns   int
	comma     []byte
}

// newHeaderFinder gives nil for one column, whose name may well be a value too.
func newHeaderFinder(names []string, comma byte) *headerFinder {
	if len(names) < 2 {
		return nil
	}
	f := &headerFinder{spellings: map[string]int{}, columns: len(names), comma: []byte{comma}}
	for column, name := range names {
		for _, spelling := range columnSpellings(name) {
			f.spellings[spelling] = column
		}
	}
	delete(f.spellings, "")
	return f
}

// isHeader says that the line names each column once, and has nothing else. It takes a nil finder.
func (f *headerFinder) isHeader(line []byte) bool {
	if f == nil {
		return false
	}
	var buffer [128]byte
	var named []int
	for cell := range bytes.SplitSeq(line, f.comma) {
		if len(cell) > len(buffer) {
			return false
		}
		column, found := f.spellings[string(appendPlainName(buffer[:0], cell))]
		if !found || slices.Contains(named, column) {
			return false
		}
		named = append(named, column)
	}
	return len(named) == f.columns
}

// matchHeader gives, for each cell of a header, the index of its column in the config, or -1 for none.
// It gives nil if the header says nothing against the config's own order.
func matchHeader(names []string, header [][]byte) (order []int, err error) {
	order = placeByName(names, header)
	var unplaced, free []int
	moved := false
	for column := range names {
		if cell := slices.Index(order, column); cell < 0 {
			unplaced = append(unplaced, column)
		} else {
			moved = moved || cell != column
		}
	}
	if !moved {
		return nil, nil
	}
	for cell, column := range order {
		if column < 0 {
			free = append(free, cell)
		}
	}
	// Columns that have other names than in the header keep their order among themselves.
	if len(free) == len(unplaced) {
		for i, cell := range free {
			order[cell] = unplaced[i]
		}
		return order, nil
	}
	isWanted := func(column int) bool { return plainName(names[column]) != "" }
	if len(free) > 0 && slices.ContainsFunc(unplaced, isWanted) {
		return nil, errUnclearHeader
	}
	return order, nil
}

func placeByName(names []string, header [][]byte) (order []int) {
	cells := make([]string, len(header))
	for i, cell := range header {
		cells[i] = plainName(string(cell))
	}
	order = slices.Repeat([]int{-1}, len(cells))
	for rank := range timeColumns {
		for column, name := range names {
			spellings := columnSpellings(name)
			if rank >= len(spellings) || spellings[rank] == "" || slices.Contains(order, column) {
				continue
			}
			// A cell that stands twice, or a short name that two columns share, says nothing of which is which.
			isRival := func(other string) bool {
				return other != name && rank > 0 && slices.Contains(columnSpellings(other), spellings[rank])
			}
			cell := slices.Index(cells, spellings[rank])
			if cell >= 0 && order[cell] < 0 && !slices.Contains(cells[cell+1:], cells[cell]) && !slices.ContainsFunc(names, isRival) {
				order[cell] = column
			}
		}
	}
	return order
}
