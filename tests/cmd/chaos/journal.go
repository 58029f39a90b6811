package main

import (
	"context"
	"io"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

// service prints its log to the journal, line by line, and pauses inside lines and traces. The journal
// keeps every entry, so the agent owes them all, whatever happens to it.
type service struct {
	rig      *harness.Rig
	journald *harness.Journald
	name     string
	random   *rand.Rand
	audit    *audit.Records
}

func (s *service) print(ctx context.Context, pace pace) {
	generator, output := loggen.App.Generator(s.random.Uint64()), s.journald.Service(s.name)
	var unwritten string
	writeAllBut := func(size int) {
		size = max(0, len(unwritten)-size)
		_, err := io.WriteString(output, unwritten[:size])
		s.rig.Must(err)
		unwritten = unwritten[size:]
	}
	for printed := 0; !pace.over(printed); {
		if events := nextEvents(generator, pace.due()-printed); len(events) > 0 {
			s.audit.Add(recordsHost, events, len(events))
			printed += len(events)
			unwritten += strings.Join(events, "\n") + "\n"
		}
		writeAllBut(s.random.IntN(300))
		if !sleep(ctx, between(s.random, 20*time.Millisecond, 300*time.Millisecond)) {
			return
		}
	}
	writeAllBut(0)
	s.rig.Must(output.Close())
}
