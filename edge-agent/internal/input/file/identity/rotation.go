package identity

import (
	"path/filepath"
	"slices"
	"strings"
)

const separators = "._-"

var compressions = []string{".gz", ".zst", ".zstd", ".xz", ".bz2", ".zip"}

// CutCompression gives a name without the extension of an archive, and says whether it had one.
func CutCompression(name string) (string, bool) {
	if slices.Contains(compressions, filepath.Ext(name)) {
		return Stem(name), true
	}
	return name, false
}

// Stem is a file name without its extension.
func Stem(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }

// IsRotatedCopy reports whether name looks like a rotated copy of original. For app.log,
// these do: app.log.1, app.log-20270104.gz, app-2027-01-04.log and app.log.gz.
// Of two numbered siblings, such as out.1 and out.2, only an archive may be a copy.
func IsRotatedCopy(name, original string) bool {
	name, compressed := CutCompression(name)
	if name == original {
		return compressed
	}
	stem := Stem(original)
	if !compressed && startsSerial(filepath.Ext(original)) {
		stem = original
	}
	for _, prefix := range []string{original, stem} {
		rest, found := strings.CutPrefix(name, prefix)
		if found && (isSerial(rest) || isSerial(strings.TrimSuffix(rest, filepath.Ext(original)))) {
			return true
		}
	}
	return false
}

// isSerial reports whether text is what rotation adds to a name: a separator, then a number or a date.
func isSerial(text string) bool {
	return startsSerial(text) && strings.Trim(text, "0123456789TZ:+"+separators) == ""
}

func startsSerial(text string) bool {
	return len(text) >= 2 && strings.IndexByte(separators, text[0]) >= 0 && '0' <= text[1] && text[1] <= '9'
}

// Stems gives the stem of every file that name may be a copy of, longest first.
func Stems(name string) []string {
	var stems []string
	add := func(stem string) {
		if !slices.Contains(stems, stem) {
			stems = append(stems, stem)
		}
	}
	name, compressed := CutCompression(name)
	if compressed {
		add(Stem(name))
	}
	for i := len(name) - 2; i > 0; i-- {
		if startsSerial(name[i:]) {
			add(name[:i])
			add(Stem(name[:i]))
		}
	}
	return stems
}

// Serials counts the numbers in a name that follow a separator. A copy has more than its original.
func Serials(name string) (count int) {
	for i := range len(name) {
		if startsSerial(name[i:]) {
			count++
		}
	}
	return count
}
