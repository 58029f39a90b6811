package timestamp

import (
	"bytes"
	"errors"
	"math"
	"time"
)

// The errors hold none of the text, which may be secret.
var (
	ErrFormat     = errors.New("the time does not fit its format")
	errImpossible = errors.New("no such date or time exists")
	errAbsurd     = errors.New("the time is before 1990 or over a year after it was read, so the read time stands for it")
)

const (
	earliest    = 631152000 // 1990
	secondsADay = 24 * 60 * 60
	maxAhead    = 366 * secondsADay
)

// reading is the parts found in one text.
type reading struct {
	numbers    [millisecond + 1]int
	seen       uint32 // a bit for each unit
	nanosecond int
	afternoon  bool
	zone       []byte
	location   *time.Location
	unix       int64
	// afterFraction is the length of the text after the fraction's digits, of which there are fractionWidth.
	afterFraction, fractionWidth int
}

func (r *reading) has(u unit) bool { return r.seen&(1<<u) != 0 }

// Reader reads times for one goroutine. It remembers the last hour that it worked out, and the last time.
type Reader struct {
	hour      [hour + 1]int
	location  *time.Location
	hourStart int64

	last lastParse
	room [64]byte
}

// Buffer gives room in which to put a time together from pieces, for the next call of ParseAny.
func (p *Reader) Buffer() []byte { return p.room[:0] }

// lastParse is the latest call of ParseAny that succeeded. A busy log repeats each second over many events.
type lastParse struct {
	formats      []Format
	text         []byte
	location     *time.Location
	read, result time.Time
	// text[from:to] is the fraction of a second, or is empty.
	from, to int
}

// again gives the time of a text that differs from the last at most in the digits of its fraction.
func (a *lastParse) again(text []byte) (time.Time, bool) {
	if len(text) != len(a.text) || !bytes.Equal(text[:a.from], a.text[:a.from]) || !bytes.Equal(text[a.to:], a.text[a.to:]) {
		return time.Time{}, false
	}
	if a.from == a.to {
		return a.result, true
	}
	nanosecond, width := readFraction(text[a.from:a.to])
	return time.Unix(a.result.Unix(), int64(nanosecond)), width == a.to-a.from
}

func (p *Reader) parse(r *reading, format Format, text []byte, read time.Time) (time.Time, error) {
	var err error
	switch {
	case format.isISO8601() && r.scanRFC3339(text):
	case !r.scan(format, text):
		err = ErrFormat
	case !r.has(epoch):
		r.unix, err = p.resolve(r, r.location, read)
	}
	if err != nil {
		return time.Time{}, err
	}
	if !Plausible(r.unix, read) {
		return time.Time{}, errAbsurd
	}
	return time.Unix(r.unix, int64(r.nanosecond)), nil
}

// Plausible says whether a log read at one time can hold the other.
func Plausible(unix int64, read time.Time) bool {
	return unix >= earliest && unix <= read.Unix()+maxAhead
}

// ParseAny reads all of text by the first of the formats that fits. A time that names
// no zone is in location, which is nil if unknown. A missing year or date comes from read.
func (p *Reader) ParseAny(formats []Format, text []byte, location *time.Location, read time.Time) (time.Time, error) {
	last := &p.last
	if location == last.location && read.Equal(last.read) && len(formats) == len(last.formats) && len(formats) > 0 && &formats[0] == &last.formats[0] {
		if t, ok := last.again(text); ok {
			return t, nil
		}
	}
	fault := ErrFormat
	for i, format := range formats {
		r := reading{location: location}
		t, err := p.parse(&r, format, text, read)
		if err == nil {
			*last = lastParse{formats: formats, text: append(last.text[:0], text...), location: location, read: read, result: t}
			// Other digits in the fraction give the same second, unless they would suit an earlier format or the time has no plain fraction.
			if i == 0 && !r.has(millisecond) && !r.has(epoch) {
				last.to = len(text) - r.afterFraction
				last.from = last.to - r.fractionWidth
			}
			return t, nil
		}
		if err != ErrFormat { //nolint:errorlint // never wrapped
			fault = err
		}
	}
	return time.Time{}, fault
}

// scanRFC3339 gives a time such as 2006-01-02T15:04:05.999Z to the standard library, which is quicker at it.
// It leaves to scan the forms of ISO 8601 that the library would refuse, or allocate memory for.
func (r *reading) scanRFC3339(text []byte) bool {
	const seconds = len("2006-01-02T15:04:05")
	if len(text) <= seconds || text[10] != 'T' || text[13] != ':' || text[seconds] == ',' {
		return false
	}
	zoneWidth := usualZoneWidth(text[seconds:])
	var t time.Time
	if zoneWidth == 0 || t.UnmarshalText(text) != nil {
		return false
	}
	r.unix, r.nanosecond = t.Unix(), t.Nanosecond()
	r.fractionWidth = max(0, len(text)-seconds-len(".")-zoneWidth)
	r.afterFraction = zoneWidth
	return true
}

// usualZoneWidth is that of the Z, or of the offset of up to 12 whole hours, that ends text. Otherwise it is 0.
func usualZoneWidth(text []byte) int {
	if text[len(text)-1] == 'Z' {
		return 1
	}
	offset := text[max(0, len(text)-len("+01:00")):]
	if len(offset) == len("+01:00") && string(offset[3:]) == ":00" && string(offset[1:3]) <= "12" {
		return len(offset)
	}
	return 0
}

// scan takes all of text apart by the format, and says whether it fits.
func (r *reading) scan(format Format, text []byte) bool {
	for i := range format {
		var width int
		t := &format[i]
		switch {
		case t.unit <= millisecond:
			if t.spaced && len(text) > 0 && text[0] == ' ' {
				text = text[1:]
			}
			r.numbers[t.unit], width = digits(text, t.most)
			if width < t.least {
				return false
			}
		case t.unit == literal && len(t.text) == 1:
			width = 1
			if len(text) == 0 || text[0] != t.text[0] {
				return false
			}
		default:
			width = r.scanOther(t, text, format[i+1:])
			if width < 0 {
				return false
			}
		}
		r.seen |= 1 << t.unit
		text = text[width:]
	}
	return len(text) == 0
}

// scanOther gives the bytes that the token takes, or -1. next is the rest of the format.
func (r *reading) scanOther(t *token, text []byte, next Format) int {
	switch t.unit {
	case literal:
		return widthIf(bytes.HasPrefix(text, []byte(t.text)), len(t.text))
	case anyOf:
		return widthIf(len(text) > 0 && bytes.IndexByte([]byte(t.text), text[0]) >= 0, 1)
	case fraction:
		width := r.scanFraction(text, min(len(text), t.most))
		if t.countFrom > 0 && width >= t.countFrom && width < t.most {
			r.numbers[millisecond], _ = digits(text, width)
			r.seen |= 1 << millisecond
		}
		return widthIf(width >= t.least, width)
	case anyFraction:
		if len(text) > 1 && (text[0] == '.' || text[0] == ',') && isDigit(text[1]) {
			return 1 + r.scanFraction(text[1:], len(text)-1)
		}
		return 0
	case anyOffset:
		if len(text) > 0 && (text[0] == 'Z' || text[0] == 'z') {
			r.zone = text[:1]
		} else {
			r.zone = text[:offsetWidth(text)]
		}
		return len(r.zone)
	case zoneName:
		width := span(text, func(b byte) bool { return isLetter(b) || b == '/' || b == '_' })
		r.zone = text[:width+offsetWidth(text[width:])]
		return widthIf(len(r.zone) > 0, len(r.zone))
	case fixedZone:
		r.location = t.location
		return 0
	case epoch:
		return r.scanEpoch(text, t.most)
	case meridiem:
		return r.scanMeridiem(text)
	}
	return r.scanName(t.unit, text, next)
}

var powersOfTen = [...]int{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

func (r *reading) scanFraction(text []byte, most int) int {
	r.nanosecond, r.fractionWidth = readFraction(text[:most])
	r.afterFraction = len(text) - r.fractionWidth
	return r.fractionWidth
}

func readFraction(text []byte) (nanosecond, width int) {
	value, width := digits(text, 9)
	return value * powersOfTen[9-width], width + span(text[width:], isDigit)
}

// scanEpoch moves the decimal point in the text, so that no digit is rounded.
func (r *reading) scanEpoch(text []byte, below int) int {
	width := span(text, isDigit)
	whole, decimals := text[:width], []byte(nil)
	if width+1 < len(text) && text[width] == '.' {
		decimals = text[width+1:][:span(text[width+1:], isDigit)]
		width += 1 + len(decimals)
	}
	exponent := 0
	if rest := text[width:]; len(rest) > 1 && rest[0]|0x20 == 'e' {
		unsigned := bytes.TrimPrefix(rest[1:], []byte("+"))
		value, n := digits(unsigned, 2)
		exponent = value
		width = len(text) - len(unsigned) + n
	}
	point := len(whole) + exponent
	if below == guess {
		below = max(point-9, 0) / 3 * 3
	}
	point -= below
	if len(whole) == 0 || below > 9 {
		return -1
	}
	var room [32]byte
	all := append(append(room[:0], whole...), decimals...)
	if point < 0 || point > 12 {
		r.unix = math.MinInt64
		return width
	}
	for len(all) < point {
		all = append(all, '0')
	}
	seconds, _ := digits(all, point)
	r.unix = int64(seconds)
	r.nanosecond, _ = readFraction(all[point:])
	return width
}

func digits(text []byte, most int) (value, width int) {
	for width < most && width < len(text) && isDigit(text[width]) {
		value = value*10 + int(text[width]-'0')
		width++
	}
	return value, width
}

func span(text []byte, in func(byte) bool) int {
	for i, b := range text {
		if !in(b) {
			return i
		}
	}
	return len(text)
}

func widthIf(ok bool, width int) int {
	if ok {
		return width
	}
	return -1
}

func isDigit(b byte) bool  { return b-'0' <= 9 }
func isLetter(b byte) bool { return (b|0x20)-'a' < 26 }
