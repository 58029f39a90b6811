package identity

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	separators = "._-:+@~ ,="
	digits     = "0123456789"
	// longSerial is the length from which a serial is a date, a time or an id rather than a counter.
	longSerial = len("270104")
	// These stand for serials in a shape. No file name holds them.
	shortMark, longMark = "/", "\x00"
)

// Shape is what the names of one log's generations have in common: a name, without the extension of an
// archive, in which each serial that the log's own name lacks is replaced by a mark. Shapes are stored.
type Shape string

// UsualShapes gives the shapes that a log's name alone suggests. svlogd, multilog and s6-log write to current.
func UsualShapes(original string) []Shape {
	if original == "current" {
		return []Shape{"@" + longMark + ".s", "@" + longMark + ".u"}
	}
	return nil
}

// ShapeOf gives the shape of the name that a generation of original has.
func ShapeOf(name, original string) Shape {
	prefix, added, suffix := split(name, original)
	shape := []byte(prefix)
	end := 0
	for start, word := range words(added) {
		shape = append(shape, added[end:start]...)
		shape = appendShape(shape, word)
		end = start + len(word)
	}
	return Shape(string(shape) + added[end:] + suffix)
}

func appendShape(shape []byte, word string) []byte {
	switch {
	case isCalendarWord(word) || (isSerial(word) && len(word) < longSerial):
		return append(shape, shortMark...)
	case isSerial(word):
		return append(shape, longMark...)
	}
	for word != "" {
		run := max(1, leadingDigits(word))
		if isDigit(word[0]) {
			shape = appendShape(shape, word[:run])
		} else {
			shape = append(shape, word[0])
		}
		word = word[run:]
	}
	return shape
}

// Includes reports whether another shape is this one, or differs by the counter
// that a program adds to a date when it rotates again on the same day.
func (s Shape) Includes(other Shape) bool {
	short, long := string(s), string(other)
	if len(short) > len(long) {
		short, long = long, short
	}
	isDated := strings.Contains(short, longMark) || strings.Count(short, shortMark) >= 3
	if !isDated || len(long) != len(short)+2 {
		return s == other
	}
	end := strings.LastIndexAny(short, shortMark+longMark) + 1
	return long[:end] == short[:end] && long[end+1:] == shortMark+short[end:]
}

// Affix is the longer of the fixed texts with which all names of the shape begin and end.
func (s Shape) Affix() string {
	text := string(s)
	first, last := strings.IndexAny(text, shortMark+longMark), strings.LastIndexAny(text, shortMark+longMark)
	if first > len(text)-last-1 {
		return text[:first]
	}
	return text[last+1:]
}

// Counter gives the number in a name like app.log.7, and a way to name the other generations.
// It fails for a name in which anything else changes, such as a date.
func Counter(name, original string) (number int, nameOf func(int) string, ok bool) {
	prefix, added, suffix := split(name, original)
	start := max(0, strings.IndexAny(added, digits))
	width := leadingDigits(added[start:])
	if width == 0 || width > 3 || strings.ContainsAny(added[start+width:], digits) {
		return 0, nil, false
	}
	number, _ = strconv.Atoi(added[start : start+width]) // they are digits
	padding := 0
	if added[start] == '0' {
		padding = width
	}
	return number, func(n int) string {
		return fmt.Sprintf("%s%s%0*d%s%s", prefix, added[:start], padding, n, added[start+width:], suffix)
	}, true
}

// split cuts a name into what it shares with original at either end, and the rest. It cuts through no word.
func split(name, original string) (prefix, added, suffix string) {
	name, _ = CutCompression(name)
	start := 0
	for start < min(len(name), len(original)) && name[start] == original[start] {
		start++
	}
	// A date may follow the stem with no separator, as in log20270103.txt.
	if start < len(Stem(original)) || leadingDigits(name[start:]) < longSerial {
		for start > 0 && (cutsWord(original, start) || cutsRun(name, start)) {
			start--
		}
	}
	shared := 0
	for shared < min(len(name), len(original))-start && name[len(name)-shared-1] == original[len(original)-shared-1] {
		shared++
	}
	for shared > 0 && (cutsWord(original, len(original)-shared) || cutsRun(name, len(name)-shared)) {
		shared--
	}
	end := len(name) - shared
	return name[:start], name[start:end], name[end:]
}

func cutsWord(name string, at int) bool {
	return 0 < at && at < len(name) && !isSeparator(name[at-1]) && !isSeparator(name[at]) && isDigit(name[at-1]) == isDigit(name[at])
}

// cutsRun is cutsWord, and is true also within an id that mixes digits and letters.
func cutsRun(name string, at int) bool {
	for start, word := range words(name) {
		if start < at && at < start+len(word) && len(word) >= longSerial && isSerial(word) {
			return true
		}
	}
	return cutsWord(name, at)
}

// words gives the parts of a name between separators, each with its index.
func words(name string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start := 0
		for end := 0; end <= len(name); end++ {
			if end < len(name) && !isSeparator(name[end]) {
				continue
			}
			if end > start && !yield(start, name[start:end]) {
				return
			}
			start = end + 1
		}
	}
}

// isSerial reports whether a word is a number, a time, a hexadecimal id, a weekday or a month.
func isSerial(word string) bool {
	isNumber := isDigit(word[0]) && strings.Trim(word, digits+"TZ") == ""
	isHex := len(word) >= 4 && strings.Trim(word, digits+"abcdefABCDEF") == ""
	return isNumber || isHex || isCalendarWord(word)
}

var calendarWords = func() (names []string) {
	for day := range time.Weekday(7) {
		names = append(names, day.String())
	}
	for month := range time.Month(12) {
		names = append(names, (month + 1).String())
	}
	return names
}()

// isCalendarWord is true for Mon, january and 04Jan2027.
func isCalendarWord(word string) bool {
	word = strings.Trim(word, digits)
	return len(word) >= 3 && slices.ContainsFunc(calendarWords, func(name string) bool {
		return name[0]|' ' == word[0]|' ' && (strings.EqualFold(word, name) || strings.EqualFold(word, name[:3]))
	})
}

func leadingDigits(text string) (count int) {
	for count < len(text) && isDigit(text[count]) {
		count++
	}
	return count
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isSeparator(c byte) bool { return strings.IndexByte(separators, c) >= 0 }
