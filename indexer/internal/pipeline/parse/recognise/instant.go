package recognise

import (
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
)

// Clock turns stamps into instants, for one goroutine. It writes each in a standard form for package timestamp,
// which knows zones and supplies a missing year.
type Clock struct {
	reader timestamp.Reader
	text   []byte
}

var (
	epochForm = []timestamp.Format{timestamp.Epoch}
	// standardForms are indexed by whether the stamp has a year, and whether it has a zone.
	standardForms = [2][2][]timestamp.Format{
		{standardForm("MMddHHmmss"), standardForm("MMddHHmmssz")},
		{standardForm("yyyyMMddHHmmss"), standardForm("yyyyMMddHHmmssz")},
	}
)

func standardForm(layout string) []timestamp.Format {
	format, err := timestamp.Java(layout)
	if err != nil {
		panic(err)
	}
	return []timestamp.Format{format}
}

// Instant gives the time of a stamp that is Sure. One that names no zone is in location, which is nil if unknown.
func (c *Clock) Instant(s *Stamp, location *time.Location, read time.Time) (time.Time, error) {
	if s.epoch != nil {
		return c.reader.ParseAny(epochForm, s.epoch, location, read)
	}
	text := c.text[:0]
	var hasYear, hasZone int
	if s.year > 0 {
		hasYear = 1
		text = appendPairs(text, s.year/100, s.year%100)
	}
	text = appendPairs(text, s.month, s.day, s.hour, s.minute, s.second)
	if len(s.zone) > 0 {
		hasZone = 1
		text = append(text, s.zone...)
	}
	c.text = text
	// The reader is quickest when it gets the same text again, so the fraction is left out of that.
	at, err := c.reader.ParseAny(standardForms[hasYear][hasZone], text, location, read)
	return at.Add(time.Duration(s.nanosecond)), err
}

func appendPairs(dst []byte, numbers ...int) []byte {
	for _, n := range numbers {
		dst = append(dst, byte('0'+n/10), byte('0'+n%10))
	}
	return dst
}
