package cli

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable quotes text that holds control characters, so that a file's name cannot send escape sequences to a terminal.
func Printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}
