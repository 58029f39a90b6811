package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

// drain says whether the programs caught up by themselves. It then runs them
// once more, so that nothing that could still double an event is left on its way.
func (r *run) drain() (caughtUp bool) {
	caughtUp = r.catchUp()
	for _, agent := range r.agents {
		agent.Stop()
		agent.Once()
	}
	for _, g := range []*group{r.first, r.second} {
		for _, indexer := range g.indexers {
			indexer.Stop()
		}
		g.indexers[0].Once()
	}
	return caughtUp
}

// catchUp waits until all is indexed, or nothing more has been for a long time.
// Counting documents is enough to tell, except where the rules decide how many an event makes.
func (r *run) catchUp() bool {
	counted, shared := r.flood.Events, r.rig.Within(recut.Name)
	var recutFiles []audit.File
	for _, w := range r.writers {
		if w.corpus == recut {
			recutFiles = append(recutFiles, w.Lives()...)
		} else {
			counted += w.Events
		}
	}
	lines, err := audit.New(recutFiles...)
	r.rig.Must(err)
	indexed := r.rig.Count()
	r.say("faults are over, with %d documents indexed", indexed)
	for progress := time.Now(); time.Since(progress) < 90*time.Second; time.Sleep(2 * time.Second) {
		if now := r.rig.Count(); now != indexed {
			indexed, progress = now, time.Now()
		}
		if indexed-shared.Count() >= counted && lines.Check(shared.Scan()).Lost == 0 {
			return true
		}
	}
	return false
}

func (r *run) judge(caughtUp bool) {
	var files []audit.File
	events := 0
	for _, application := range r.applications() {
		files, events = append(files, application.Lives()...), events+application.Events
	}
	r.say("holding every document to %d files", len(files))
	expected, err := audit.New(files...)
	r.rig.Must(err)
	result := expected.Check(r.rig.Scan())
	r.say("done\n\n%v\n%d rotations\n%d events written; the audit counts each line of the source %s as one\n%v",
		&r.tally, len(files)-len(r.applications()), events, recut.Name, result)

	var failure string
	switch missing := r.missingEffects(); {
	case !result.Clean():
		failure = "the documents differ from the files"
	case !caughtUp:
		failure = "the pipeline stood still until it was restarted"
	case len(missing) > 0:
		failure = "a fault had no effect, since no document " + strings.Join(missing, ", and none ")
	default:
		return
	}
	if r.Keep {
		r.writeLogs(r.rig.Dir)
		fmt.Printf("Failed: %s.\nKept %s and the servers; `make down PORTS=%d` stops them.\n", failure, r.rig.Dir, r.Ports)
		os.Exit(1)
	}
	r.rig.T.Fatalf("%s", failure)
}

// missingEffects lists what the chosen faults should have left in the shared index, and did not.
func (r *run) missingEffects() (missing []string) {
	documents := r.rig.Within(recut.Name).Documents()
	for _, effect := range []struct {
		kind, text string
		shows      func(harness.Document) bool
	}{
		{"rules", "is a whole trace", func(d harness.Document) bool {
			return d.Host.Name != replayedHost && strings.Contains(d.Message, "\n\tat ")
		}},
		{"rules", "is one line of a trace", func(d harness.Document) bool {
			return d.Host.Name != replayedHost && d.Host.Name != secondHost && strings.HasPrefix(d.Message, "\tat ")
		}},
		{"clock", "was read on a fast clock", func(d harness.Document) bool { return time.Until(d.Event.Created) > fastClock/2 }},
		{"clock", "was read on a slow clock", func(d harness.Document) bool { return time.Until(d.Event.Created) < slowClock/2 }},
		{"promote", "of the second group is in the promoted index", func(d harness.Document) bool {
			return d.Host.Name == secondHost && strings.HasPrefix(d.Index, r.first.promoted())
		}},
	} {
		if r.chosen(effect.kind) && !slices.ContainsFunc(documents, effect.shows) {
			missing = append(missing, effect.text)
		}
	}
	return missing
}
