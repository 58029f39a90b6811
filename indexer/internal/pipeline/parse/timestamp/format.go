// Package timestamp reads the times that logs hold, by rules that depend only
// on the text, the source's zone and the read time.
package timestamp

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/internal/format/zone"
)

type unit uint8

const (
	year unit = iota
	month
	day
	hour
	minute
	second
	yearDay
	shortYear
	hour12
	millisecond // a count, unlike a fraction: 5 is 0.005 s
	fraction
	anyFraction // perhaps a separator and a fraction
	literal
	anyOf // one of the bytes of text
	monthName
	weekday
	meridiem
	zoneName
	anyOffset // perhaps a numeric offset or Z
	epoch
	fixedZone // takes no text: the format itself names the zone
)

// token is one part of a format. A number has from least to most digits; an
// epoch's most is the digits that it has below the second, or guess.
type token struct {
	unit        unit
	least, most int
	text        string
	location    *time.Location
	spaced      bool // a space may pad the number
	// countFrom makes a fraction of at least this many digits a count of milliseconds that has no padding.
	countFrom int
}

const guess = -1

// Format is a way to write a time. It is safe to share.
type Format []token

func number(u unit, least, most int) token { return token{unit: u, least: least, most: most} }

// Text is a format that matches s.
func Text(s string) Format { return Format{{unit: literal, text: s}} }

// Milliseconds is a count from 0 to 999.
var Milliseconds = Format{{unit: millisecond, least: 1, most: 3}}

// ISO8601 takes T or a space, any fraction after a point or comma, and an offset if there is one.
var ISO8601 = Format{
	number(year, 4, 4), {unit: literal, text: "-"}, number(month, 2, 2), {unit: literal, text: "-"}, number(day, 2, 2),
	{unit: anyOf, text: "Tt "},
	number(hour, 2, 2), {unit: literal, text: ":"}, number(minute, 2, 2), {unit: literal, text: ":"}, number(second, 2, 2),
	{unit: anyFraction}, {unit: anyOffset},
}

func (f Format) isISO8601() bool { return len(f) == len(ISO8601) && &f[0] == &ISO8601[0] }

// Epoch is seconds, milliseconds, microseconds or nanoseconds since 1970, by the number's size.
var Epoch = Format{{unit: epoch, most: guess}}

// CommonLog is the time of web servers' access logs.
var CommonLog = mustJava("dd/MMM/yyyy:HH:mm:ss Z")

// Usual are the formats that cannot be mistaken for each other, for times whose format is not given.
var Usual = []Format{
	ISO8601, Epoch,
	slices.Concat(ISO8601[:len(ISO8601)-1], Text(" "), Format{{unit: zoneName}}),
	CommonLog, withFraction("MMM d HH:mm:ss", ""), withFraction("yyyy/MM/dd HH:mm:ss", ""),
	mustJava("EEE, d MMM yyyy HH:mm:ss z"), withFraction("EEE MMM d HH:mm:ss", " yyyy"), mustJava("EEE MMM d HH:mm:ss z yyyy"),
	mustJava("yyyy-MM-dd HH:mm:ss:SSS"), withFraction("dd-MMM-yyyy HH:mm:ss", ""),
}

// MustCompile is Compile for formats that are part of the program.
func MustCompile(layouts ...string) (formats []Format) {
	for _, layout := range layouts {
		format, err := Compile(layout)
		if err != nil {
			panic(err)
		}
		formats = append(formats, format)
	}
	return formats
}

func withFraction(before, after string) Format {
	return slices.Concat(mustJava(before), Format{{unit: anyFraction}}, mustJava(after))
}

// In gives a format whose times are in the named zone, unless they name their own.
func (f Format) In(name string) (Format, error) {
	location, err := zone.Load(name)
	if offset := []byte(strings.TrimPrefix(strings.TrimPrefix(name, "GMT"), "UTC")); len(offset) > 0 && offsetWidth(offset) == len(offset) {
		var west int64
		west, err = withOffset(0, offset)
		location = time.FixedZone(name, -int(west))
	}
	return slices.Concat(f, Format{{unit: fixedZone, location: location}}), err
}

// HasFraction says whether the format reads parts of a second.
func (f Format) HasFraction() bool {
	return slices.ContainsFunc(f, func(t token) bool { return t.unit == fraction || t.unit == anyFraction })
}

// Regexp matches the text of such a time, and has no groups.
func (f Format) Regexp() string {
	var b strings.Builder
	for _, t := range f {
		b.WriteString(t.regexp())
	}
	return b.String()
}

func (t token) regexp() string {
	switch t.unit {
	case literal, fixedZone:
		return regexp.QuoteMeta(t.text)
	case anyOf:
		return "[" + t.text + "]"
	case anyFraction:
		return `(?:[.,]\d+)?`
	case monthName:
		return `\pL+\.?`
	case weekday:
		return `\pL+(?i:` + workday + `)?\.?`
	case meridiem:
		return meridiemRegexp
	case zoneName:
		return `(?:[A-Za-z][\w/]*(?:[+-]\d\d?(?::?\d\d)?)?|[+-]\d\d(?::?\d\d)?)`
	case anyOffset:
		return `(?:Z|[+-]\d\d(?::?\d\d)?)?`
	case epoch:
		return `\d+(?:\.\d+)?`
	}
	digits := `\d{` + strconv.Itoa(t.least) + "," + strconv.Itoa(t.most) + "}"
	if t.spaced {
		return " ?" + digits
	}
	return digits
}
