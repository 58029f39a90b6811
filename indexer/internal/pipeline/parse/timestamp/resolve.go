package timestamp

import (
	"bytes"
	"errors"
	"math"
	"time"
)

var (
	errNoZone       = errors.New("the source's time zone is unknown here; give the source an IANA name such as Asia/Shanghai, or upgrade the indexer")
	errAbbreviation = errors.New("the time's zone is unknown or ambiguous; set the source's timezone to a zone that uses this abbreviation")
)

// resolve turns a reading of a wall clock into seconds since 1970.
func (p *Reader) resolve(r *reading, location *time.Location, read time.Time) (int64, error) {
	n := &r.numbers
	if !r.normalise() {
		return 0, errImpossible
	}
	if len(r.zone) == 0 && location == nil {
		return 0, errNoZone
	}
	if !r.has(year) {
		return r.nearest(location, read)
	}
	// A time with Z or a numeric offset is worked out in UTC, so that the remembered hour serves it too.
	var shift int64
	if numeric := offsetWidth(r.zone) > 0; numeric || string(r.zone) == "Z" {
		if numeric {
			var err error
			shift, err = withOffset(0, r.zone)
			if err != nil {
				return 0, err
			}
		}
		r.zone, location = nil, time.UTC
	}
	withinHour := int64(n[minute]*60 + n[second])
	if len(r.zone) == 0 && location == p.location && p.hour == [hour + 1]int(n[:]) && !r.has(yearDay) {
		return p.hourStart + withinHour + shift, nil
	}
	wall, exists := r.wall()
	if !exists {
		return 0, errImpossible
	}
	unix, err := toUTC(wall, r.zone, location)
	if len(r.zone) == 0 && !r.has(yearDay) { // Remember the hour, unless the zone's offset changes in it.
		first := wall - withinHour
		if start := inZone(first, location); start+withinHour == unix && inZone(first+3600, location) == start+3600 {
			p.hour, p.location, p.hourStart = [hour + 1]int(n[:]), location, start
		}
	}
	return unix + shift, err
}

// normalise turns a short year, a 12-hour clock and milliseconds into their usual forms, and says whether the time of day exists.
func (r *reading) normalise() bool {
	n := &r.numbers
	if r.has(shortYear) {
		n[year] = 1969 + (n[shortYear]+31)%100
		r.seen |= 1 << year
	}
	// Beside a month, people write DD for the day of the month. Only January has such days of the year, and there the two agree.
	if r.has(yearDay) && r.has(month) && !r.has(day) && n[yearDay] <= 31 {
		n[day] = n[yearDay]
		r.seen ^= 1<<yearDay | 1<<day
	}
	if r.has(hour12) {
		n[hour] = n[hour12] % 12
	}
	if r.afternoon && n[hour] < 12 {
		n[hour] += 12
	}
	if r.has(millisecond) {
		r.nanosecond = n[millisecond] * 1e6
	}
	return n[hour] < 24 && n[hour12] <= 12 && n[minute] < 60 && n[second] <= 60
}

// wall gives the reading as if it were in UTC, and says whether its date exists.
func (r *reading) wall() (int64, bool) {
	n := &r.numbers
	date := time.Date(n[year], time.Month(n[month]), n[day], 0, 0, 0, 0, time.UTC)
	y, m, d := date.Date()
	exists := y == n[year] && int(m) == n[month] && d == n[day]
	if r.has(yearDay) {
		date = time.Date(n[year], time.January, n[yearDay], 0, 0, 0, 0, time.UTC)
		exists = date.Year() == n[year]
	}
	return date.Unix() + int64(n[hour]*3600+n[minute]*60+n[second]), exists
}

// nearest completes a time that has no year with the year that brings it nearest to read, but not far past it.
// A time that has no date at all gets its day in the same way.
func (r *reading) nearest(location *time.Location, read time.Time) (int64, error) {
	const clockSkew, dateSkew = 3600, 31 * secondsADay
	n, now := &r.numbers, read.Unix()
	dated := r.has(month) || r.has(yearDay)
	best, distance := int64(0), int64(math.MaxInt64)
	for back := -1; back <= 8; back++ {
		limit := now + dateSkew
		n[year] = read.UTC().Year() - back
		if !dated {
			y, m, d := read.UTC().AddDate(0, 0, -back).Date()
			n[year], n[month], n[day] = y, int(m), d
			limit = now + clockSkew
		}
		wall, exists := r.wall()
		if !exists || wall > limit+secondsADay {
			continue
		}
		unix, err := toUTC(wall, r.zone, location)
		if err != nil {
			return 0, err
		}
		if away := max(unix-now, now-unix); unix <= limit && away < distance {
			best, distance = unix, away
		}
		if unix <= now {
			break
		}
	}
	if distance == math.MaxInt64 {
		return 0, errImpossible
	}
	return best, nil
}

func offsetAt(unix int64, location *time.Location) (name string, offset int64) {
	name, seconds := time.Unix(unix, 0).In(location).Zone()
	return name, int64(seconds)
}

// inZone reads a skipped or repeated wall time with the offset from before the change.
func inZone(wall int64, location *time.Location) int64 {
	_, before := offsetAt(wall-secondsADay, location)
	if _, then := offsetAt(wall-before, location); then != before {
		if _, check := offsetAt(wall-then, location); check == then {
			return wall - then
		}
	}
	return wall - before
}

// abbreviations are those with one meaning in practice, in minutes. CST, IST and BST have several.
var abbreviations = map[string]int64{
	"Z": 0, "z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 60, "CET": 60, "CEST": 120, "EET": 120, "EEST": 180,
	"MSK": 180, "HKT": 480, "SGT": 480, "JST": 540, "KST": 540, "AEST": 600, "AEDT": 660, "NZST": 720, "NZDT": 780,
	"EST": -300, "EDT": -240, "CDT": -300, "MST": -420, "MDT": -360, "PST": -480, "PDT": -420,
}

// IsAbbreviation says whether a word is a common abbreviation of a zone, even one that has several meanings.
func IsAbbreviation(word []byte) bool {
	switch string(word) {
	case "CST", "IST", "BST", "AST":
		return true
	}
	_, known := abbreviations[string(word)]
	return known && len(word) > 2
}

func toUTC(wall int64, name []byte, location *time.Location) (int64, error) {
	if len(name) == 0 {
		return inZone(wall, location), nil
	}
	if offset := bytes.TrimPrefix(bytes.TrimPrefix(name, []byte("GMT")), []byte("UTC")); offsetWidth(offset) > 0 {
		return withOffset(wall, offset)
	}
	if location != nil {
		for _, near := range [...]int64{wall - secondsADay, wall + secondsADay} {
			if local, offset := offsetAt(near, location); local == string(name) {
				return wall - offset, nil
			}
		}
	}
	if minutes, ok := abbreviations[string(name)]; ok {
		return wall - minutes*60, nil
	}
	if location := loadZone(name); location != nil {
		return inZone(wall, location), nil
	}
	return 0, errAbbreviation
}

// offsetWidth is that of +8, +08, +0800 or +08:00 at the start of text, or 0.
func offsetWidth(text []byte) int {
	if len(text) < 2 || (text[0] != '+' && text[0] != '-') || !isDigit(text[1]) {
		return 0
	}
	_, width := digits(text[1:], 4)
	if rest := text[1+width:]; width <= 2 && len(rest) >= 3 && rest[0] == ':' && isDigit(rest[1]) && isDigit(rest[2]) {
		width += 3
	}
	return 1 + width
}

func withOffset(wall int64, text []byte) (int64, error) {
	hours, width := digits(text[1:], 2)
	minutes, _ := digits(bytes.TrimPrefix(text[1+width:], []byte(":")), 2)
	if hours > 18 || minutes > 59 {
		return 0, errImpossible
	}
	offset := int64(hours*3600 + minutes*60)
	if text[0] == '-' {
		offset = -offset
	}
	return wall - offset, nil
}
