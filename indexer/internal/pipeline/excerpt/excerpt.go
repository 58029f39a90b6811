// Package excerpt cuts a log's text down to one line that is safe to print, and points at a place in it.
package excerpt

import (
	"bytes"
	"fmt"
	"unicode"

	"golang.org/x/text/width"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
)

// Around gives the line on which a pattern stopped matching, with up to before and after
// characters on either side of that place, and a second line that points at it.
func Around(stop pattern.Stop, before, after int) (line, caret string) {
	matched := printable(stop.Text[bytes.LastIndexByte(stop.Text[:stop.Offset], '\n')+1 : stop.Offset])
	if len(matched) > before {
		matched = append([]rune("…"), matched[len(matched)-before:]...)
	}
	return string(matched) + FirstLine(stop.Text[stop.Offset:], after), fmt.Sprintf("%*s^ expected %s", columns(matched), "", stop.Expected)
}

// FirstLine gives at most so many characters of the first line, and counts the other lines.
func FirstLine(text []byte, most int) string {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	shown := printable(line)
	if len(shown) > most {
		shown = append(shown[:most], '…')
	}
	if more := bytes.Count(text, []byte("\n")); more > 0 {
		return fmt.Sprintf("%s (+%d lines)", string(shown), more)
	}
	return string(shown)
}

// printable keeps a log's control characters from the terminal.
func printable(text []byte) []rune {
	runes := bytes.Runes(text)
	for i, r := range runes {
		if !unicode.IsGraphic(r) {
			runes[i] = '·'
		}
	}
	return runes
}

// columns is how wide the text is in a terminal.
func columns(text []rune) int {
	count := len(text)
	for _, r := range text {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			count++
		}
	}
	return count
}
