package route

import (
	"testing"
	"time"
)

func TestAnIndexIsCurrentUntilAnHourAfterItsPeriod(t *testing.T) {
	named := func(prefix string, parts ...NamePart) NamePattern {
		return NewNamePattern(append([]NamePart{{Text: prefix}}, parts...)...)
	}
	field, dash := NamePart{}, NamePart{Text: "-"}
	schema := &Schema{Names: []NamePattern{
		named("app-", field),
		named("app-", field, dash, NamePart{Layout: "2006.01"}),
		named("day+", NamePart{Layout: "060102"}),
		named("split-", NamePart{Layout: "2006"}, dash, field, dash, NamePart{Layout: "01"}),
		named("year-", NamePart{Layout: "2006"}),
		named("ring-", NamePart{Layout: "01.02"}),
	}}
	for index, until := range map[string]string{
		"app-web-2026.12":         "2027-01-01 01:00:00",
		"app-web-2020.01-2027.02": "2027-03-01 01:00:00",
		"day+280228":              "2028-02-29 01:00:00",
		"split-2026-a-b-11":       "2026-12-01 01:00:00",
		"year-2026":               "2027-01-01 01:00:00",
	} {
		at, err := time.Parse(time.DateTime, until)
		if err != nil || !schema.Current(index, at.AddDate(-5, 0, 0)) || !schema.Current(index, at.Add(-time.Second)) || schema.Current(index, at) {
			t.Errorf("%s should be current until %s (%v)", index, until, err)
		}
	}
	for index, want := range map[string]bool{"app-web": true, "app-web-2026.13": true, "ring-01.31": true, "v2-app-web": false, "year-20266": false} {
		if got := schema.Current(index, time.Now().AddDate(50, 0, 0)); got != want {
			t.Errorf("%s is current for ever: %t", index, got)
		}
	}
}
