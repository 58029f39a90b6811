package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

// drain lets the programs catch up by themselves. It then runs them once more, so that nothing that could
// still double an event is left on its way. It lists what went wrong, which is no reason to skip the audit.
func (r *run) drain() (failures []string) {
	if !r.catchUp() {
		failures = append(failures, "the pipeline did not catch up by itself")
	}
	succeed := func(p *harness.Program, how string) {
		if err := p.Wait(); err != nil {
			failures = append(failures, fmt.Sprintf("%s failed %s (%v)", p.Name, how, err))
		}
	}
	finish := func(programs ...*harness.Program) {
		for _, p := range programs {
			p.Signal(syscall.SIGTERM)
			succeed(p, "on SIGTERM")
		}
		succeed(programs[0].StartOnce(), "with --once")
	}
	for _, agent := range r.agents {
		finish(agent)
	}
	finish(r.first.indexers...)
	finish(r.second.indexers...)
	return failures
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
		if indexed-shared.Count()-r.records.indices.Count() >= counted && lines.Check(shared.Scan()).Lost == 0 && r.records.arrived() {
			return true
		}
	}
	return false
}

func (r *run) judge(failures []string) {
	var files []audit.File
	events, rotations := 0, 0
	for _, application := range r.applications() {
		files = append(files, application.Lives()...)
		events += application.Events
		rotations += application.Rotations
	}
	r.say("holding every document to %d files", len(files))
	expected, err := audit.New(files...)
	r.rig.Must(err)
	result := expected.Check(r.records.without(r.rig.Scan()))
	r.say("done\n\n%v\n%d rotations and replacements\n%d events written; the audit counts each line of the source %s as one\n%v",
		&r.tally, rotations, events, recut.Name, result)

	if !result.Clean() {
		failures = append(failures, differences(result))
	}
	failures = append(failures, r.records.judge()...)
	shared := r.rig.Within(recut.Name).Documents()
	if i := slices.IndexFunc(shared, r.misdated); i >= 0 {
		failures = append(failures, fmt.Sprintf("a document of %s has the read time %v, outside the run", shared[i].Host.Name, shared[i].Event.Created))
	}
	for _, effect := range r.missingEffects(shared) {
		failures = append(failures, "a fault had no effect, since no document "+effect)
	}
	failures = append(failures, r.judgeForward()...)
	failures = append(failures, r.judgeArchive(expected)...)
	if len(failures) == 0 {
		return
	}
	failure := fmt.Sprintf("with seed %d:\n%s", r.Seed, strings.Join(failures, "\n"))
	if r.Keep {
		r.writeLogs(r.rig.Dir)
		fmt.Printf("Failed %s\nKept %s and the servers; `make down PORTS=%d` stops them.\n", failure, r.rig.Dir, r.Ports)
		os.Exit(1)
	}
	r.rig.T.Fatalf("%s", failure)
}

// differences repeats a result for the end of the output, since the programs' logs come between.
func differences(result audit.Result) string {
	return fmt.Sprintf("the documents differ from the files: %v", result)
}

// misdated says whether a host's wrong clock has got into a document.
func (r *run) misdated(d harness.Document) bool {
	return d.Event.Created.Before(r.began) || d.Event.Created.After(time.Now().Add(time.Minute))
}

// missingEffects lists what the chosen faults should have left in the shared index, and did not.
func (r *run) missingEffects(documents []harness.Document) (missing []string) {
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
