package settings

import (
	"strings"
	"testing"
)

func TestASourceHasOneInputAndOnlyItsKeys(t *testing.T) {
	for sources, want := range map[string]string{
		`{journal: true, paths: [/a]}`:                 "both paths and journal",
		`{journal: true, syslog: {udp: ':5514'}}`:      "both syslog and journal",
		`{syslog: {udp: ':5514'}, close_idle: 1m}`:     "close_idle has no effect on a syslog source",
		`{syslog: {udp: ':5514'}, start_at: end}`:      "start_at has no effect",
		`{syslog: {udp: ':5514'}, encoding: utf-16le}`: "never sent in UTF-16",
		`{journal: true, kubernetes: true}`:            "kubernetes has no effect on a journal source",
		`{journal: false}`:                             "has no paths",
		`{paths: ['-', /a]}`:                           "shipped alone",
		`{paths: ['-']}, {name: b, paths: [/a]}`:       "shipped alone",
		`{paths: ['-'], exclude: [a]}`:                 "exclude has no effect on a stdin source",
	} {
		if _, err := parse("sources: [" + sources + "]"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", sources, err)
		}
	}
	for source, want := range map[string]Kind{
		`{journal: true, start_at: end, rate: 1MB/s}`:      KindJournal,
		`{syslog: {udp: ':5514'}, encoding: gbk}`:          KindSyslog,
		`{paths: '-', line_ending: nul}`:                   KindStdin,
		`{paths: [/a], journal: false, kubernetes: false}`: KindFiles,
	} {
		if c, err := parse("sources: [" + source + "]"); err != nil || c.Sources[0].Kind() != want {
			t.Errorf("%s: %v", source, err)
		}
	}
}
