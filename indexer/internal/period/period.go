// Package period is a length of time on the calendar, as the retention keys take it.
package period

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Period is a number of months or of days. Its zero value is for ever.
type Period struct{ months, days int }

const forever = "forever"

// A bare m is left out, since Elasticsearch and the other keys read it as minutes.
var written = regexp.MustCompile(`^([1-9]\d{0,4}) *(d|days?|w|weeks?|mo|months?|y|years?)$`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Period) UnmarshalText(text []byte) error {
	words := strings.ToLower(strings.TrimSpace(string(text)))
	if words == forever {
		*p = Period{}
		return nil
	}
	parts := written.FindStringSubmatch(words)
	if parts == nil {
		return fmt.Errorf("%q is not a period such as 30 days, 6 weeks, 13 months, 2 years or forever", text)
	}
	n, err := strconv.Atoi(parts[1])
	*p = map[byte]Period{'d': {days: n}, 'w': {days: 7 * n}, 'm': {months: n}, 'y': {months: 12 * n}}[parts[2][0]]
	return err
}

// MarshalText reverses UnmarshalText.
func (p Period) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

func (p Period) String() string {
	n, unit := p.days, "day"
	if p.months > 0 {
		n, unit = p.months, "month"
	}
	switch n {
	case 0:
		return forever
	case 1:
		return "1 " + unit
	}
	return fmt.Sprintf("%d %ss", n, unit)
}

// IsZero says that the period is for ever.
func (p Period) IsZero() bool { return p == Period{} }

// After gives the time at which the period, unless it is for ever, has passed since end.
func (p Period) After(end time.Time) time.Time { return end.UTC().AddDate(0, p.months, p.days) }

// Expired says whether the period has passed since end. What has no end never expires.
func (p Period) Expired(end, now time.Time) bool {
	return !p.IsZero() && !end.IsZero() && !now.Before(p.After(end))
}
