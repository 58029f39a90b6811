package recognise

import (
	"bytes"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
)

// Certainty says how far a stamp can be trusted to tell its record's time.
type Certainty uint8

const (
	// Absent means that the line has no stamp.
	Absent Certainty = iota
	// Doubtful is a stamp that reads in two ways. It still shows that a record begins.
	Doubtful
	// IfRecent is a time of day alone, or a bare number that may count from 1970. It holds
	// only if it falls shortly before the line was read; see Stamp.MaxAge.
	IfRecent
	// ifLevel is digits that may be any number, unless a level stands in the header too. Read never gives it.
	ifLevel
	// Sure is a stamp that reads in one way.
	Sure
)

// Stamp is a date and time as a header has them.
type Stamp struct {
	Certainty Certainty

	year, month, day     int // The year is 0 if the stamp has none.
	hour, minute, second int
	nanosecond           int
	// shortYear says that the year has two digits, and was taken to come first.
	shortYear bool
	// fractionWidth counts the digits below the second.
	fractionWidth int
	// meridiem says that AM or PM follows the time, and padded that its hour has two digits.
	meridiem, padded bool
	hasSeconds       bool
	zone             []byte
	// commaMilliseconds says that the time ends as in 08:00:00,123. Loggers write that, and messages hardly ever do.
	commaMilliseconds bool
	// epoch is the whole stamp, if it counts from 1970.
	epoch []byte
}

// Zoned says that the stamp is one instant whatever the source's zone.
func (s *Stamp) Zoned() bool { return len(s.zone) > 0 || len(s.epoch) > 0 }

var utc = []byte("UTC")

// implyUTC puts a stamp that names no zone in UTC.
func (s *Stamp) implyUTC() {
	if !s.Zoned() {
		s.zone = utc
	}
}

// MaxAge is how long before its reading a stamp that is IfRecent may fall. An older time of day may
// be of any day, whereas few numbers of another meaning would fall even in the last month.
func (s *Stamp) MaxAge() time.Duration {
	if s.epoch != nil {
		return 31 * 24 * time.Hour
	}
	return time.Hour
}

// MayEndInYear says that a date which was read year first, such as 12/01/26, would be this year's or last year's only if read
// the other way round. Then it is more likely a new log in another order than an old one in the known layout.
func (s *Stamp) MayEndInYear(read time.Time) bool {
	isRecent := func(year int) bool { return year == read.Year() || year == read.Year()-1 }
	return s.shortYear && !isRecent(s.year) && isRecent(2000+s.day)
}

// settle decides on a stamp that needed a level for proof.
func (s *Stamp) settle(proven bool) {
	switch {
	case s.Certainty != ifLevel:
	case proven:
		s.Certainty = Sure
	case s.epoch != nil:
		s.Certainty = IfRecent
	default:
		s.Certainty = Doubtful
	}
}

// dateForm is a way to write a date.
type dateForm struct {
	template  template
	certainty Certainty
	// eitherOrder says that the day and the month are also written the other way round.
	eitherOrder bool
	// compact says that the time may have no colons.
	compact bool
	// twelveHours says that AM or PM is to be expected, perhaps in words that are not known here.
	twelveHours bool
}

// dateForms are tried in order, and the first that a time follows is taken.
var dateForms = []dateForm{
	{template: compile("{yyyy}-{M}-{d}"), certainty: Sure},
	{template: compile("{yyyy}/{M}/{d}"), certainty: Sure},
	{template: compile("{d}/{MMM}/{yyyy}"), certainty: Sure},
	{template: compile("{MMM}{_}{d}"), certainty: Sure},
	{template: compile("{MMM}{_}{d}, {yyyy}"), certainty: Sure, twelveHours: true},
	{template: compile("{MMM}{_}{d} {yyyy}"), certainty: Sure},
	{template: compile("{MMM}-{d}-{yyyy}"), certainty: Sure},
	{template: compile("{MMM}/{d}/{yyyy}"), certainty: Sure},
	{template: compile("{MMM}-{dd}"), certainty: Sure},
	{template: compile("{yyyy}_{MM}_{dd}"), certainty: Sure},
	{template: compile("{yyyy}. {M}. {d}."), certainty: Sure},
	{template: compile("{yyyy}.{M}.{d}"), certainty: Sure},
	{template: compile("{yyyy}年{M}月{d}日"), certainty: Sure},
	{template: compile("{yyyy}-{MMM}-{d}"), certainty: Sure},
	{template: compile("{yyyy} {MMM}{_}{d}"), certainty: Sure},
	{template: compile("{yyyy}{MM}{dd}"), certainty: Sure, compact: true},
	{template: compile("{d}-{MMM}-{yyyy}"), certainty: Sure},
	{template: compile("{d} {MMM} {yyyy}"), certainty: Sure},
	{template: compile("{d}. {MMM} {yyyy}"), certainty: Sure},
	{template: compile("{d} {MMM}"), certainty: Sure},
	{template: compile("{d}.{M}.{yyyy}"), certainty: Sure},
	{template: compile("{M}/{d}/{yyyy}"), certainty: Sure, eitherOrder: true},
	{template: compile("{M}-{d}-{yyyy}"), certainty: Sure, eitherOrder: true},
	{template: compile("{yy}{MM}{dd}"), certainty: ifLevel, compact: true},
	{template: compile("{d}-{MMM}-{yy}"), certainty: Doubtful},
	{template: compile("{d}/{d}/{d}"), certainty: Doubtful},
	{template: compile("{d}-{d}-{d}"), certainty: Doubtful},
	{template: compile("{d}.{d}.{d}"), certainty: Doubtful},
	{template: compile("{MM}/{dd}"), certainty: Sure, eitherOrder: true},
	{template: compile("{MM}-{dd}"), certainty: Sure, eitherOrder: true},
	{template: compile("{dd}/{dd}"), certainty: Doubtful},
	{template: compile("{dd}-{dd}"), certainty: Doubtful},
	{template: compile("{dd}.{dd}"), certainty: Doubtful},
}

// formsByDigits has the forms that can begin with so many digits, which spares trying all on each number.
var formsByDigits = func() (forms [len("20060102") + 1][]*dateForm) {
	widths := map[placeholder][2]int{fullYear: {4, 4}, shortYear: {2, 2}, paddedMonth: {2, 2}, paddedDay: {2, 2}, month: {1, 2}, day: {1, 2}}
	for i, form := range dateForms {
		var least, most int
		for _, p := range form.template {
			width, numeric := widths[p.kind]
			if !numeric {
				break
			}
			least, most = least+width[0], most+width[1]
		}
		for count := least; count <= most; count++ {
			forms[count] = append(forms[count], &dateForms[i])
		}
	}
	return forms
}()

// beforeTime is what may stand between a date and its time. Where one begins with another, the longer comes first.
var beforeTime = []string{"T", " - ", " | ", " at ", "  ", " ", ", ", "_", "-", "::", ":", ",", "|", "\t", "][", "] [", ";", "@", "t"}

func gapBeforeTime(text []byte) int {
	if byteAt(text, 0) == ' ' && is(byteAt(text, 1), digit) { // This is the most usual, and comes late in the list.
		return 1
	}
	return prefixWidth(text, beforeTime)
}

// ReadStamp reads a text that is a written time and nothing else, such as the value of a key. For a bare number or any other text, the stamp is Absent.
func ReadStamp(text []byte) (s Stamp) {
	if s.read(text) != len(text) || s.Certainty == ifLevel || s.epoch != nil {
		return Stamp{}
	}
	return s
}

// read takes a stamp from the start of text, and gives its width or -1.
func (s *Stamp) read(text []byte) int {
	start := weekdayWidth(text)
	date := text[start:]
	count := span(date, digit)
	if count == 0 && timestamp.Month(date[:span(date, letter)]) == 0 {
		return -1
	}
	if count < len(formsByDigits) {
		var h Header
		for _, form := range formsByDigits[count] {
			if width := form.read(date, &h); width >= 0 {
				*s = h.Stamp
				return start + width
			}
		}
	}
	*s = Stamp{}
	if width := s.readEpoch(text); width >= 0 {
		return width
	}
	s.Certainty = IfRecent
	width := s.readTime(text, false)
	if width > 0 && s.meridiem && !s.hasSeconds { // The read time is more exact than that.
		s.Certainty = Doubtful
		return width
	}
	return widthIf(width >= len("0:00:00") && bytes.Count(text[:len("0:00:00")], []byte(":")) == 2, width)
}

func (f *dateForm) read(text []byte, h *Header) int {
	s := &h.Stamp
	s.year, s.shortYear = 0, false
	at := f.template.match(text, h)
	if at < 0 {
		return -1
	}
	gap := gapBeforeTime(text[at:])
	if gap < 0 {
		return -1
	}
	at += gap
	width := s.readTime(text[at:], f.compact)
	if width < 0 {
		return -1
	}
	at += width
	if s.year == 0 && f.certainty == Sure {
		at += s.readLateYear(text[at:])
	}
	s.Certainty = f.certainty
	switch {
	case f.eitherOrder && s.month > 12:
		s.month, s.day = s.day, s.month
	case f.eitherOrder && s.day <= 12 && s.day != s.month,
		s.year == 0 && !s.hasSeconds, // So little may be prose, the more so as some languages have a month called "set" or "out".
		f.twelveHours && !s.meridiem && s.fractionWidth == 0 && s.hour <= 12 && (s.hour >= 10 || !s.padded):
		s.Certainty = Doubtful
	}
	return at
}

// take reads a placeholder that is part of a stamp, and gives its width or -1.
func (s *Stamp) take(kind placeholder, text []byte) (width int) {
	switch kind {
	case fullYear:
		s.year, width = digits(text, 4, 4)
		return widthIf(s.year >= 1900 && s.year < 2100, width)
	case shortYear:
		s.year, width = digits(text, 2, 2)
		s.year += 2000
		s.shortYear = true
	case month:
		s.month, width = digits(text, 1, 2)
	case paddedMonth:
		s.month, width = digits(text, 2, 2)
		return widthIf(s.month >= 1 && s.month <= 12, width)
	case day:
		s.day, width = digits(text, 1, 2)
	case paddedDay:
		s.day, width = digits(text, 2, 2)
	case monthName:
		width = span(text, letter)
		s.month = timestamp.Month(text[:width])
		if byteAt(text, width) == '.' {
			width++
		}
		return widthIf(s.month > 0, width)
	case timeOfDay:
		s.Certainty = Sure // A template with a time is a known layout.
		return s.readTime(text, true)
	default:
		return s.read(text)
	}
	return width
}

// readLateYear takes the year that ctime and date write after the time.
func (s *Stamp) readLateYear(text []byte) int {
	if byteAt(text, 0) != ' ' {
		return 0
	}
	rest := text[min(len(text), len(" 2006")):]
	ends := len(rest) == 0 || is(rest[0], separator) && (rest[0] != ':' || !is(byteAt(rest, 1), letter|digit)) // An IPv6 address may start with 2001:.
	if !ends || s.take(fullYear, text[1:]) < 0 {
		s.year = 0
		return 0
	}
	if len(s.zone) > 0 {
		return len(" 2006")
	}
	return len(" 2006") + s.readZone(rest)
}

// scientificEpoch is how zap's console writes seconds.
var scientificEpoch = compile("1.{number}e+09")

// readEpoch takes seconds or milliseconds since 1970. Only a fraction or a level sets them apart from other numbers.
func (s *Stamp) readEpoch(text []byte) int {
	if width := scientificEpoch.match(text, new(Header)); width > 0 {
		s.Certainty, s.epoch = ifLevel, text[:width]
		return width
	}
	width := span(text, digit)
	if (width != 10 && width != 13) || text[0] != '1' {
		return -1
	}
	s.Certainty = ifLevel
	if width == 10 && byteAt(text, width) == '.' {
		s.fractionWidth = span(text[width+1:], digit)
		width += 1 + s.fractionWidth
		if s.fractionWidth >= 3 {
			s.Certainty = Sure
		}
	}
	s.epoch = text[:width]
	return widthIf(width == len(text) || is(text[width], separator), width)
}

var weekdays = [...]string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}

// weekdayWidth is that of a weekday and the space after it, or 0.
func weekdayWidth(text []byte) int {
	width := span(text, letter)
	if width < len("Mon") {
		return 0
	}
	for _, name := range weekdays {
		if text[0]|0x20 == name[0] && width <= len(name) && strings.EqualFold(string(text[:width]), name[:width]) {
			return width + len(text[width:]) - len(bytes.TrimLeft(text[width:], ", "))
		}
	}
	return 0
}
