package main

import (
	"bytes"
	"fmt"
	"io"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func init() {
	register(scenario{name: "journal", about: "a real journald's entries to Kafka, beside Fluent Bit, with journalctl's CPU; needs root", run: func(b *bench) {
		journalBacklog(b, b.scaled(200_000))
		journalSteady(b, 2000)
		journalSteady(b, 20)
	}})
}

// journalIdentifier marks the entries that are counted, since journald adds some of its own.
const journalIdentifier = "bench-service"

// journalLoad is a service that prints the app corpus, and the shippers that follow its journal.
type journalLoad struct {
	b         *bench
	service   io.WriteCloser
	generator *loggen.Generator
	entrants  []*entrant
	entries   int64
}

func newJournalLoad(b *bench) *journalLoad {
	journald := b.rig(false).Journald().Flush()
	l := &journalLoad{b: b, service: journald.Service(journalIdentifier), generator: loggen.App.Generator(b.Seed)}
	for _, shipper := range b.shippers() {
		if shipper.name != product && shipper.binary != "fluent-bit" {
			continue
		}
		rig := b.rig(true)
		rig.CreateTopic(1)
		e := &entrant{rig: rig, name: shipper.name, ours: shipper.name == product}
		e.delivered = follow(rig, func(record []byte) int {
			if e.ours {
				record = dataOf(record)
			}
			return bytes.Count(record, []byte(journalIdentifier))
		}).Load
		if e.ours {
			e.Program = rig.Agent("bench", fmt.Sprintf("sources: [{name: system, journal: {directory: %q}}]", journald.Directory)).Start()
		} else {
			e.Program = shipper.start(rig, "journal-fluent-bit.conf", journald.Directory)
		}
		l.entrants = append(l.entrants, e)
	}
	l.print(1, time.Second)
	begin(l.entries, l.entrants...)
	return l
}

// print spreads at least so many entries over the time, and gives the size of their text.
func (l *journalLoad) print(entries int, over time.Duration) (size int64) {
	var event []byte
	for start, first := time.Now(), l.entries; l.entries-first < int64(entries); {
		due := over * time.Duration(l.entries-first) / time.Duration(entries)
		time.Sleep(time.Until(start.Add(due.Truncate(5 * time.Millisecond))))
		event = l.generator.Append(event[:0])
		_, err := l.service.Write(event)
		harness.Must(l.b, err)
		l.entries += int64(bytes.Count(event, []byte("\n")))
		size += int64(len(event))
	}
	return size
}

func journalBacklog(b *bench, entries int) {
	b.contest(fmt.Sprintf("a backlog of %d entries", entries), func(b *bench) (costs []cost) {
		l := newJournalLoad(b)
		for _, e := range l.entrants {
			e.Freeze()
		}
		size := l.print(entries, 0)
		harness.Must(b, l.service.Close())
		for _, e := range l.entrants {
			e.Thaw()
			costs = append(costs, finish(l.entries, size, e)...)
		}
		return costs
	})
}

func journalSteady(b *bench, perSecond int) {
	b.contest(fmt.Sprintf("%d entries/s", perSecond), func(b *bench) []cost {
		l := newJournalLoad(b)
		seconds := b.scaled(10)
		size := l.print(seconds*perSecond, time.Duration(seconds)*time.Second)
		return finish(l.entries, size, l.entrants...)
	})
}
