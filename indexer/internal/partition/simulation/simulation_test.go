package simulation

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
)

var (
	seeds     = flag.Uint64("seeds", 1500, "how many seeds to run")
	firstSeed = flag.Uint64("first", 0, "the first seed")
)

type scenario func(w *world) error

// sameRules may also reset the offsets to the start. The index must equal a clean pass.
func sameRules(w *world) error {
	rules := pick(w.random, allRules()...)
	files, tokens := w.begin(rules.container, newYear.Add(-10*time.Second))
	g := newGroup("live", rules.Set)
	w.run(g, func() {
		if w.random.IntN(4) == 0 {
			w.zombies = append(w.zombies, w.member(g))
			g.offset, g.metadata, g.member = 0, "", nil
		}
	})
	got := w.engine.documents
	if want := w.cleanPass(w.topic, rules.Set); !maps.Equal(got, want) {
		return fmt.Errorf("the index differs from a clean pass over the topic:\n%s\nwant\n%s", describe(got), describe(want))
	}
	if !rules.byReadTime && hidesRotation(files, rules) {
		if want := w.cleanPass(neverRotated(files), rules.Set); !maps.Equal(inWholeLogs(events(got), files), events(want)) {
			return fmt.Errorf("the index differs from a clean pass over the whole logs:\n%s\nwant\n%s", describe(got), describe(want))
		}
	}
	if rules.drops {
		return nil
	}
	return eachLineOnce(got, tokens)
}

// longOutages leaves no tombstone to turn away what the next owner writes again.
func longOutages(w *world) error {
	w.longOutages = true
	return sameRules(w)
}

// changingRules reloads the member's rules, or gives new ones to its successor.
func changingRules(w *world) error {
	container := w.random.IntN(5) == 0
	choices := rulesWhere(func(r ruleSet) bool { return !r.drops && r.container == container })
	_, tokens := w.begin(container, newYear.Add(-10*time.Second))
	g := newGroup("live", pick(w.random, choices...).Set)
	w.run(g, func() {
		g.rules = pick(w.random, choices...).Set
		if w.random.IntN(2) == 0 {
			w.member(g).load(g.rules)
		}
	})
	return eachLineOnce(w.engine.documents, tokens)
}

// resetIntoTheMiddle moves the offsets of a group that has stopped back to any record, as Kafka's tools do.
func resetIntoTheMiddle(w *world) error {
	rules := pick(w.random, rulesWhere(func(r ruleSet) bool { return r.adjacent && !r.drops })...)
	_, tokens := w.begin(false, newYear)
	g := newGroup("live", rules.Set)
	w.run(g, func() {})
	want := events(w.engine.documents)
	to := w.random.Int64N(g.offset)
	g.offset, g.metadata = to, ""
	w.run(g, func() {})
	if got := w.engine.documents; !maps.Equal(events(got), want) {
		return fmt.Errorf("a reset to record %d changed the documents to\n%s\nfrom %v", to, describe(got), want)
	}
	return eachLineOnce(w.engine.documents, tokens)
}

var scenarios = []scenario{
	sameRules, longOutages, changingRules, changingRules, resetIntoTheMiddle, refillInPlace, replayAndPromote, replayAndPromote,
	lostCommits, lostCommits, restoredEngine, cutLogs,
}

func (w *world) begin(container bool, clock time.Time) (files []*file, tokens int) {
	files, tokens = newFiles(w.random, container)
	w.topic = ship(w.random, files, clock)
	if w.flaw == noJoins {
		w.topic.forgetPredecessors()
	}
	return files, tokens
}

// run lets the records arrive and the group read them, with now and then an operator's act.
func (w *world) run(g *group, act func()) {
	for spare := 10; spare > 0; {
		g.end = min(len(w.topic), g.end+w.random.IntN(2))
		if g.end == len(w.topic) {
			spare--
		}
		if w.random.IntN(12) == 0 {
			act()
		}
		w.step(g)
	}
	w.catchUp(g)
	w.engine.dropTombstones()
}

func simulate(seed uint64, run scenario, flaw flaw, renderer *pipeline.Renderer) error {
	random := rand.New(rand.NewPCG(seed, 0))
	w := &world{random: random, renderer: renderer, flaw: flaw, engine: newEngine(), crashes: pick(random, 6, 20, 60)}
	w.engine.ignoreVersions = flaw == noVersions
	if err := run(w); err != nil {
		return fmt.Errorf("%w\nThe topic:\n%s", err, w.topic)
	}
	return nil
}

func TestEveryLineIsInOneDocument(t *testing.T) {
	var workers sync.WaitGroup
	stride := uint64(runtime.GOMAXPROCS(0))
	for start := range stride {
		workers.Go(func() {
			renderer := pipeline.NewRenderer()
			for seed := *firstSeed + start; seed < *firstSeed+*seeds && !t.Failed(); seed += stride {
				if err := simulate(seed, scenarios[seed%uint64(len(scenarios))], none, renderer); err != nil {
					t.Errorf("-first %d -seeds 1: %v", seed, err)
				}
			}
		})
	}
	workers.Wait()
}

func TestBrokenRulesAreNoticed(t *testing.T) {
	for name, c := range map[string]struct {
		flaw     flaw
		scenario scenario
	}{
		"states before documents":                      {statesFirst, sameRules},
		"no versions":                                  {noVersions, sameRules},
		"new rules at once after a crash":              {forgetRules, changingRules},
		"a promote that hands over no states":          {keepLiveStates, replayAndPromote},
		"no record of progress":                        {forgetProgress, lostCommits},
		"commits with no epoch":                        {noEpochs, cutLogs},
		"a successor's state before its predecessor's": {successorsFirst, longOutages},
		"no joins across a rotation":                   {noJoins, sameRules},
	} {
		t.Run(name, func(t *testing.T) {
			renderer := pipeline.NewRenderer()
			for seed := range uint64(20_000) {
				if simulate(seed, c.scenario, c.flaw, renderer) != nil {
					t.Logf("seed %d fails", seed)
					return
				}
			}
			t.Error("no seed fails")
		})
	}
}

// countLines reads only the documents' text, and so does not depend on the code under test.
func countLines(documents map[place]stored, tokens int) []int {
	counts := make([]int, tokens+1)
	for _, d := range documents {
		for _, rest := range strings.Split(d.source, "#")[1:] {
			number, _, _ := strings.Cut(rest, ";")
			n, _ := strconv.Atoi(number)
			counts[n]++
		}
	}
	return counts
}

func eachLineOnce(documents map[place]stored, tokens int) error {
	counts := countLines(documents, tokens)
	for n := 1; n <= tokens; n++ {
		if counts[n] != 1 {
			return fmt.Errorf("line #%d is in %d documents:\n%s", n, counts[n], describe(documents))
		}
	}
	return nil
}

// events gives each document's text, and whether it is a later part or a group. It leaves
// out what depends on read times, and on whether a final chunk came before its file's successor.
func events(documents map[place]stored) map[place]string {
	texts := map[place]string{}
	for at, d := range documents {
		at.index = ""
		_, text, _ := strings.Cut(d.source, `"message":"`)
		text, _, _ = strings.Cut(text, `"`)
		texts[at] += text + strconv.FormatUint(d.version%2, 10)
	}
	return texts
}

func describe(documents map[place]stored) string {
	var lines []string
	for at, d := range documents {
		lines = append(lines, fmt.Sprintf("file %d.%d +%04d v%#x %s %s", at.stream[0], at.stream[2], at.offset, d.version, at.index, d.source))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
