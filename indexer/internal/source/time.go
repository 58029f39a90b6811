package source

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

func parseTime(flag, text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, err := time.ParseDuration(text); err == nil {
		return now.Add(-ago.Abs()).UTC(), nil
	}
	if number, isDays := strings.CutSuffix(text, "d"); isDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return now.UTC().AddDate(0, 0, -int(days)), nil
		}
	}
	for _, clock := range []string{"", "T15:04", "T15:04:05"} {
		for _, offset := range []string{"", "Z07:00"} {
			if t, err := time.Parse(time.DateOnly+clock+offset, strings.Replace(text, " ", "T", 1)); err == nil {
				return t.UTC(), nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%s %q is not a time; write 2027-01-31, '2027-01-31 08:00', 2027-01-31T08:00:00+01:00, or an age such as 36h or 7d", flag, text)
}

// FormatTime writes a time so that it can be given back as a flag.
func FormatTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.999Z07:00") }
