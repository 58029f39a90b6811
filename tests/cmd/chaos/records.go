package main

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

// The sources that are not files. Their names, and so their indices, begin alike.
const (
	recordsPrefix = "records"
	syslogSource  = recordsPrefix + "-syslog"
	journalSource = recordsPrefix + "-journal"
)

var recordsSources = []string{syslogSource, journalSource}

// records is the host whose agent takes in syslog and the journal.
type records struct {
	agent *harness.Program
	// indices reads only these sources' documents.
	indices *harness.Rig
	// feeds each write events until their pace is over.
	feeds  []func(context.Context, pace)
	audits map[string]*audit.Records
	syslog *listener
}

func newRecords(r *run) *records {
	h := &records{indices: r.rig.Within(recordsPrefix), audits: map[string]*audit.Records{syslogSource: {}, journalSource: {}}}
	h.syslog = &listener{address: r.rig.ReserveAddress()}
	for i, framing := range framings {
		s := &sender{listener: h.syslog, framing: framing, host: fmt.Sprint("device-", i), random: r.random(200 + i), audit: h.audits[syslogSource]}
		h.feeds = append(h.feeds, s.send)
	}
	// With such small files the journal is rotated every few seconds.
	journald := r.rig.Journald("SystemMaxFileSize=4M").Flush()
	for i := range 2 {
		s := &service{rig: r.rig, journald: journald, name: fmt.Sprint("service-", i), random: r.random(300 + i), audit: h.audits[journalSource]}
		h.feeds = append(h.feeds, s.print)
	}
	h.agent = r.rig.Agent(recordsHost, fmt.Sprintf(`
sources:
- {name: %s, syslog: {tcp: '%s'}}
- {name: %s, journal: {directory: %q}}`, syslogSource, h.syslog.address, journalSource, journald.Directory)).Start()
	return h
}

// recordsPipelines join the lines of a trace, leave the text as it is, and drop what journald says of itself.
func recordsPipelines() (items string) {
	for _, source := range recordsSources {
		items += fmt.Sprintf("- {match: {source: %s}, multiline: {start: '%s'}, drop: 'systemd.transport == \"driver\"'}\n", source, loggen.App.Format.Start)
	}
	return items
}

// nextEvents gives so many of the app corpus's events, without their last line end.
func nextEvents(generator *loggen.Generator, count int) (events []string) {
	for range count {
		events = append(events, strings.TrimSuffix(string(generator.Append(nil)), "\n"))
	}
	return events
}

func (h *records) faults() []fault {
	kill, freeze, stop := programFaults("agent", h.agent, time.Second)
	return []fault{h.syslog.announce(kill, true), freeze, h.syslog.announce(stop, false)}
}

// without leaves out these sources' documents.
func (h *records) without(documents iter.Seq[audit.Document]) iter.Seq[audit.Document] {
	return func(yield func(audit.Document) bool) {
		for d := range documents {
			if !strings.HasPrefix(d.Index, h.indices.Prefix) && !yield(d) {
				return
			}
		}
	}
}

func (h *records) check(source string) (result audit.Result, excused int) {
	return h.audits[source].Check(h.indices.Within(strings.TrimPrefix(source, recordsPrefix+"-")).Scan())
}

func (h *records) arrived() bool {
	for _, source := range recordsSources {
		if result, _ := h.check(source); result.Lost > 0 {
			return false
		}
	}
	return true
}

func (h *records) judge() (failures []string) {
	for _, source := range recordsSources {
		result, excused := h.check(source)
		fmt.Printf("%s: %v\n", source, result)
		if excused > 0 {
			fmt.Printf("  %d more were sent as the agent ended, and it is not known to have taken them in\n", excused)
		}
		if !result.Clean() || result.Events <= excused {
			failures = append(failures, "the documents of "+source+" differ from what was sent")
		}
	}
	return failures
}
