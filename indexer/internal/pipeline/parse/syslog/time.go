package syslog

import (
	"bytes"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
)

// Time is a header's time, in the pieces that senders put in any order.
type Time struct {
	whole []byte // a time that is one word; the other fields are then empty
	// A time has either a date in digits, or a month's name and a day.
	date, month, day  []byte
	year, clock, zone []byte
}

// Found says whether the header has a time.
func (t *Time) Found() bool { return t.whole != nil || t.clock != nil }

// The formats are those in which Read puts the pieces together.
var (
	named            = timestamp.MustCompile("%b %e %T%.f")
	namedWithZone    = timestamp.MustCompile("%b %e %T%.f %Z")
	withYear         = timestamp.MustCompile("%Y %b %e %T%.f")
	withYearAndZone  = timestamp.MustCompile("%Y %b %e %T%.f %Z")
	inDigits         = timestamp.MustCompile("%F %T%.f", "%Y/%m/%d %T%.f", "%Y:%m:%d %T%.f", "%Y.%m.%d %T%.f")
	inDigitsWithZone = timestamp.MustCompile("%F %T%.f %Z", "%Y/%m/%d %T%.f %Z", "%Y:%m:%d %T%.f %Z", "%Y.%m.%d %T%.f %Z")
)

var englishWeekdays = []string{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"}

// Read gives the time, by the rules of timestamp.Reader.ParseAny.
func (t *Time) Read(reader *timestamp.Reader, location *time.Location, read time.Time) (time.Time, error) {
	if t.whole != nil {
		return reader.ParseAny(timestamp.Usual, t.whole, location, read)
	}
	plain, zoned := named, namedWithZone
	if t.date != nil {
		plain, zoned = inDigits, inDigitsWithZone
	} else if t.year != nil {
		plain, zoned = withYear, withYearAndZone
	}
	text := reader.Buffer()
	for _, piece := range [...][]byte{t.date, t.year, t.month, t.day} {
		if piece != nil {
			text = append(append(text, piece...), ' ')
		}
	}
	if hasAt(t.clock, 1, ':') {
		text = append(text, '0')
	}
	text = append(text, t.clock...)
	if bytes.Count(t.clock, []byte(":")) == 3 {
		text[len(text)-len(":000")] = '.'
	}
	if t.zone == nil {
		return reader.ParseAny(plain, text, location, read)
	}
	return reader.ParseAny(zoned, append(append(text, ' '), t.zone...), location, read)
}

// isMarked says that text begins with the sign of a device's clock that is not synchronised.
func isMarked(text []byte) bool { return hasAt(text, 0, '*') || hasAt(text, 0, '.') }

// cut reads the time that begins text, and gives what follows it. device says that a colon is sure to end the time.
func (t *Time) cut(text []byte, device bool) (rest []byte, found bool) {
	if isMarked(text) {
		text, device = text[1:], true
	}
	*t = Time{}
	rest = t.cutDate(text)
	width := clockWidth(rest)
	if width == 0 || (t.date == nil && (t.month == nil || t.day == nil)) {
		*t = Time{}
		return text, false
	}
	t.clock = rest[:width]
	// An offset, or anything else that clings to the clock, is its zone. So what cannot be read fails instead of being passed over.
	clinging, _ := cutWord(rest[width:])
	if zone := bytes.TrimRight(clinging, ":,"); len(zone) > 0 {
		t.zone = zone
	}
	rest = rest[width+len(clinging):]
	if t.zone != nil && len(t.date) == len("2006-01-02") && t.date[4] == '-' && text[len(t.date)] == 'T' && t.zone[0] != ':' {
		*t = Time{whole: text[:len(t.date)+1+width+len(t.zone)]}
	} else if !bytes.HasSuffix(clinging, []byte(":")) {
		rest = t.cutYearAndZone(skipSpaces(rest), device)
	}
	return skipSpaces(bytes.TrimPrefix(skipSpaces(rest), []byte(": "))), true
}

// isDate says that a word begins with a date in digits, as in 2006-01-02 or 1/2/2006.
func isDate(word []byte) bool { return dateWidth(word) > 0 }

func dateWidth(text []byte) int {
	first := digits(text)
	if first == 0 || first > 4 || first == len(text) {
		return 0
	}
	separator := text[first]
	if separator != '-' && separator != '/' && (first < 4 || (separator != ':' && separator != '.')) {
		return 0
	}
	second := first + 1 + digits(text[first+1:])
	if !hasAt(text, second, separator) || digits(text[second+1:]) == 0 {
		return 0
	}
	return second + 1 + digits(text[second+1:])
}

// cutDate reads the words before the clock, in any order.
func (t *Time) cutDate(text []byte) []byte {
	if width := dateWidth(text); width > 0 && width < len(text) && bytes.IndexByte([]byte("Tt -:"), text[width]) >= 0 {
		t.date = text[:width]
		return skipSpaces(text[width+1:])
	}
	for first := true; ; first = false {
		word, rest := cutWord(text)
		if last := len(word) - 1; last > 0 && (word[last] == ',' || word[last] == '.') {
			word = word[:last]
		}
		number := digits(word) == len(word)
		switch {
		case len(word) == 0:
			return text
		case number && len(word) <= 2 && t.day == nil:
			t.day = word
		case number && isYear(word) && t.year == nil:
			t.year = word
		case t.month != nil || number:
			return text
		case timestamp.Month(word) != 0:
			t.month = word
		case first && slices.Contains(englishWeekdays, string(word)):
		case first && len(word) == 3 && isPlainWord(word): // It is a month in some other language, and Read will say so.
			t.month = word
		default:
			return text
		}
		text = skipSpaces(rest)
	}
}

func isYear(word []byte) bool {
	return len(word) == 4 && digits(word) == 4 && (string(word[:2]) == "20" || string(word[:2]) == "19")
}

// clockWidth is that of 8:00:00, 08:00:00.123 or 08:00:00:123 at the start of text, or 0.
func clockWidth(text []byte) int {
	hour := digits(text)
	end := hour + len(":00:00")
	if hour == 0 || hour > 2 || len(text) < end || text[hour] != ':' || text[hour+3] != ':' || digits(text[hour+1:]) != 2 || digits(text[hour+4:]) != 2 {
		return 0
	}
	if hasAt(text, end, '.') || hasAt(text, end, ',') {
		if fraction := digits(text[end+1:]); fraction > 0 {
			end += 1 + fraction
		}
	} else if hasAt(text, end, ':') && digits(text[end+1:]) == 3 && hasAt(text, end+len(":000"), ' ') {
		end += len(":000")
	}
	return end
}

// cutYearAndZone reads the words after the clock, in either order.
func (t *Time) cutYearAndZone(text []byte, device bool) []byte {
	for {
		word, rest := cutWord(text)
		rest = skipSpaces(rest)
		word, closed := bytes.CutSuffix(word, []byte(":"))
		switch {
		case len(word) == 0:
			return text
		case t.year == nil && t.date == nil && isYear(word) && (device || !closed || isCode(rest) || t.zone != nil):
			t.year = word
		case t.zone == nil && isZone(word, rest, closed, device):
			t.zone = word
		default:
			return text
		}
		if closed {
			return rest
		}
		text = rest
	}
}

// isZone tells a zone from a host or a tag, which may stand in the same place. closed says that a colon ends the word.
func isZone(word, rest []byte, closed, device bool) bool {
	if isLower(word[0]) && !closed {
		return false
	}
	offset := bytes.TrimPrefix(bytes.TrimPrefix(word, []byte("UTC")), []byte("GMT"))
	if len(offset) == 0 || ((offset[0] == '+' || offset[0] == '-') && digits(offset[1:]) > 0) {
		return true
	}
	known := timestamp.IsAbbreviation(word)
	likely := known || (len(word) >= 3 && len(word) <= 5 && span(word, isUpper) == len(word) && word[len(word)-1] == 'T')
	next, afterNext := cutWord(rest)
	switch {
	case closed: // A device's owner may give its zone any name.
		return known || (likely && isCode(rest)) || (device && isLetter(word[0]) && bytes.IndexByte(word, '[') < 0)
	case string(word) == "PM" || string(word) == "AM": // It is no zone, but the time must fail rather than be 12 hours early.
		return true
	case known: // A host may be called WEST or MDT.
		return !hasTag(rest) || isCode(rest)
	}
	return likely && (isYear(bytes.TrimSuffix(next, []byte(":"))) || (isHost(next) && !isSelector(next) && digits(next) < len(next) && hasTag(skipSpaces(afterNext))))
}
