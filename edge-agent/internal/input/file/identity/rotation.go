package identity

import (
	"path/filepath"
	"slices"
	"strings"
)

var (
	compressions = []string{".gz", ".zst", ".zstd", ".xz", ".bz2", ".zip"}
	// agedWords are what people and programs add to the name of a file's only earlier generation.
	agedWords = []string{"old", "bak", "backup", "prev", "previous", "last", "orig", "save", "saved", "rotated", "archive", "copy"}
	// backupEndings are what editors, sed, patch and rsync add to the name of the version that they replace.
	backupEndings = []string{".bak", ".backup", ".orig", ".save"}
	// draftWords are in the names of files that are renamed once they are complete.
	draftWords = []string{"tmp", "temp", "part", "partial", "filepart", "upload", "uploading", "crdownload", "new"}
)

// CutCompression gives a name without the extension of an archive, and says whether it had one.
func CutCompression(name string) (string, bool) {
	if slices.Contains(compressions, filepath.Ext(name)) {
		return Stem(name), true
	}
	return name, false
}

// Spellings gives a name as it is, and with the extension of each kind of archive.
func Spellings(name string) []string {
	names := []string{name}
	for _, extension := range compressions {
		names = append(names, name+extension)
	}
	return names
}

// Stem is a file name without its extension.
func Stem(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }

// IsBackup reports whether a path is where a program that replaces original keeps the version before, as in app.log~.
func IsBackup(path, original string) bool {
	ending, found := strings.CutPrefix(path, original)
	return found && (strings.HasSuffix(ending, "~") || slices.Contains(backupEndings, ending))
}

// IsTemporary reports whether a name is hidden, or has a word like tmp or part.
func IsTemporary(name string) bool {
	for _, word := range words(name) {
		if slices.Contains(draftWords, strings.Trim(word, digits)) {
			return true
		}
	}
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "tmp")
}

// IsRotatedCopy reports whether name may be that of a rotated copy of original. For app.log, these are:
// app.log.1, app.log.gz, app-2027-01-04.log, app20270104.log, app.old.log, app.log.Mon and 2027-01-04.app.log.
// Of two numbered siblings, such as out.1 and out.2, only an archive may be a copy.
func IsRotatedCopy(name, original string) bool {
	name, compressed := CutCompression(name)
	if name == original {
		return compressed
	}
	if before, found := strings.CutSuffix(name, original); found && isAddition(before, len(before)-1) {
		return true
	}
	extension := filepath.Ext(original)
	stem := Stem(original)
	if !compressed && len(extension) > 1 && isDigit(extension[1]) {
		stem = original
	}
	for _, prefix := range []string{original, stem} {
		rest, found := strings.CutPrefix(name, prefix)
		if found && (isAddition(rest, 0) || isAddition(strings.TrimSuffix(rest, extension), 0)) {
			return true
		}
	}
	return false
}

// IsSurelyRotated is IsRotatedCopy for the names that hardly any other log would have: the whole
// name and then a number, as in app.log.1, or the stem and then a date. worker-2.log is not one.
func IsSurelyRotated(name, original string) bool {
	if !IsRotatedCopy(name, original) {
		return false
	}
	name, _ = CutCompression(name)
	rest, whole := strings.CutPrefix(name, original)
	if !whole {
		rest = strings.TrimSuffix(strings.TrimPrefix(name, Stem(original)), filepath.Ext(original))
	}
	if rest == "" {
		return true
	}
	isNumber := len(rest) > 1 && isSeparator(rest[0]) && isDigit(rest[1]) && strings.Trim(rest, digits+"TZ"+separators) == ""
	isDate := len(rest) > longSerial && isDigit(rest[2])
	return isNumber && (whole || isDate)
}

// isAddition reports whether text is all that rotation may add to a name, which it touches at the index joint.
func isAddition(text string, joint int) bool {
	if text == "" {
		return false
	}
	count := 0
	for start, word := range words(text) {
		// Without a separator, only a long number sets itself apart: app2.log is another log than app.log.
		touches := start <= joint && joint < start+len(word)
		if !isMark(word) || (touches && leadingDigits(word) < len("2027")) {
			return false
		}
		count++
	}
	return count > 0 || text == "~"
}

// isMark reports whether a word may tell a generation from the others.
func isMark(word string) bool { return isSerial(word) || slices.Contains(agedWords, word) }

// Stems gives the stem of every file that name may be a copy of, longest first.
func Stems(name string) []string {
	var stems []string
	add := func(stem string) {
		if stem != "" && !slices.Contains(stems, stem) {
			stems = append(stems, stem)
		}
	}
	name, compressed := CutCompression(name)
	if compressed {
		add(Stem(name))
	}
	// What rotation has added at the end starts where a mark does, or at the separator before that.
	for end := len(name) - 1; end > 0; end-- {
		if startsAddition(name, end) {
			add(name[:end])
			add(Stem(name[:end]))
		}
	}
	for start, word := range words(name) {
		if start > 0 {
			add(Stem(name[start:]))
		}
		if number := leadingDigits(word); number >= len("2027") && number < len(word) {
			add(Stem(name[start+number:]))
		}
		if !isMark(word) {
			break
		}
	}
	return stems
}

func startsAddition(name string, at int) bool {
	if !isSeparator(name[at]) {
		return !isSeparator(name[at-1]) && !isDigit(name[at-1]) && leadingDigits(name[at:]) >= len("2027")
	}
	for _, word := range words(name[at:]) {
		return isMark(word)
	}
	return true
}

// Serials counts the numbers, dates and such in a name. A copy has more than its original.
func Serials(name string) (count int) {
	for _, word := range words(name) {
		if isMark(word) || strings.ContainsAny(word, digits) {
			count++
		}
	}
	return count + strings.Count(name, "~")
}

// Unnumbered is a name without its serials. It is app.log for app.log.1, app-2027-01-04.log.gz and app.0.log.
func Unnumbered(name string) string {
	name, _ = CutCompression(name)
	var kept strings.Builder
	for start, word := range words(name) {
		if isSerial(word) {
			continue
		}
		if start > 0 && kept.Len() > 0 {
			kept.WriteByte(name[start-1])
		}
		kept.WriteString(strings.TrimRight(word, digits))
	}
	return kept.String()
}
