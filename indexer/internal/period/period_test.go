package period

import (
	"strings"
	"testing"
	"time"
)

func TestAPeriodEndsOnTheCalendar(t *testing.T) {
	end := time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"1 day": "2026-02-02", "30d": "2026-03-03", "2 Weeks": "2026-02-15", " 1 month ": "2026-03-01", "13 months": "2027-03-01", "1y": "2027-02-01",
	} {
		var p, stored Period
		if err := p.UnmarshalText([]byte(text)); err != nil {
			t.Fatal(err)
		}
		at, _ := time.Parse(time.DateOnly, want)
		if p.Expired(end, at.Add(-time.Second)) || !p.Expired(end, at) {
			t.Errorf("%q does not end at %s", text, want)
		}
		if p.Expired(time.Time{}, at) {
			t.Errorf("%q expires what has no end", text)
		}
		if err := stored.UnmarshalText([]byte(p.String())); err != nil || stored != p {
			t.Errorf("%q is stored as %q and read as %v: %v", text, p, stored, err)
		}
	}
}

func TestForeverNeverEnds(t *testing.T) {
	p := Period{days: 1}
	if err := p.UnmarshalText([]byte("forever")); err != nil || p.Expired(time.Unix(1, 0), time.Now()) {
		t.Errorf("got %v, %v", p, err)
	}
}

func TestADoubtfulPeriodIsRefused(t *testing.T) {
	for _, text := range []string{"3m", "30", "0 days", "-1 day", "720h", "1.5 years", ""} {
		if err := new(Period).UnmarshalText([]byte(text)); err == nil || !strings.Contains(err.Error(), "13 months") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
