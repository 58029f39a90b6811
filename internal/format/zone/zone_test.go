package zone

import (
	"strings"
	"testing"
	"time"
)

func TestNamesAndOffsetsLoad(t *testing.T) {
	for name, want := range map[string]string{"UTC": "12:00", "Asia/Shanghai": "20:00", "Europe/Paris": "14:00", "+05:45": "17:45", "-03:30": "08:30"} {
		location, err := Load(name)
		if err != nil {
			t.Fatal(err)
		}
		if got := time.Date(2025, 6, 1, 12, 0, 0, 0, time.UTC).In(location).Format("15:04"); got != want {
			t.Errorf("noon in UTC is %s in %s; want %s", got, name, want)
		}
	}
	for name := range strings.FieldsSeq(names) {
		if _, err := Load(name); err != nil {
			t.Errorf("a suggested name does not load: %v", err)
		}
	}
}

func TestANameThatMeansNoOneZoneIsRefused(t *testing.T) {
	for name, want := range map[string]string{"": "unknown", "Local": "unknown", "CST": "unknown", "America/New York": `did you mean "America/New_York"?`} {
		if _, err := Load(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %s", name, err, want)
		}
	}
}

func TestTheHostsZoneIsANameThatAnotherHostCanLoad(t *testing.T) {
	for variable, want := range map[string]string{
		"Asia/Tokyo": "Asia/Tokyo", ":Asia/Tokyo": "Asia/Tokyo", "/usr/share/zoneinfo/posix/Asia/Tokyo": "Asia/Tokyo",
		"no such zone": time.Now().Format("-07:00"),
	} {
		t.Setenv("TZ", variable)
		if got := Host(); got != want {
			t.Errorf("TZ=%s gave %q; want %q", variable, got, want)
		}
	}
}
