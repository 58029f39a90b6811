package cli

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable keeps a name or a message from steering the terminal.
func Printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}
