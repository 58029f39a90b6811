package simulation

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// empty makes the group's member a former one, as Kafka demands before it deletes or resets a group.
func (w *world) empty(g *group) {
	if w.random.IntN(2) == 0 {
		w.stop(g)
	} else {
		w.zombies, g.member = append(w.zombies, w.member(g)), nil
	}
}

// lostCommits changes the rules again and again, while the group is deleted or reset to the start.
func lostCommits(w *world) error {
	container := w.random.IntN(5) == 0
	choices := rulesWhere(func(r ruleSet) bool { return !r.drops && r.container == container })
	_, tokens := w.begin(container, newYear.Add(-10*time.Second))
	g := newGroup("live", pick(w.random, choices...).Set)
	w.run(g, func() {
		g.rules = pick(w.random, choices...).Set
		switch w.random.IntN(4) {
		case 0:
			w.member(g).load(g.rules)
		case 1:
			w.empty(g)
			g.offset, g.metadata = 0, ""
		default:
			w.empty(g)
			g.offset, g.metadata = -1, ""
		}
	})
	return eachLineOnce(w.engine.documents, tokens)
}

// restoredEngine puts an earlier copy of all documents and states in the place of the present ones.
func restoredEngine(w *world) error {
	container := w.random.IntN(5) == 0
	choices := rulesWhere(func(r ruleSet) bool { return !r.drops && r.container == container })
	_, tokens := w.begin(container, newYear.Add(-10*time.Second))
	g := newGroup("live", pick(w.random, choices...).Set)
	g.end = 1
	w.catchUp(g) // a copy from before the first record would be a new engine, which a replay fills
	var documents map[place]stored
	var states map[string]stored
	snapshot := func() { documents, states = maps.Clone(w.engine.documents), maps.Clone(w.engine.states) }
	snapshot()
	w.run(g, func() {
		switch w.random.IntN(3) {
		case 0:
			snapshot()
		case 1:
			g.rules = pick(w.random, choices...).Set
		default:
			w.empty(g)
			w.quiesce()
			w.engine.documents, w.engine.states = maps.Clone(documents), maps.Clone(states)
		}
	})
	return eachLineOnce(w.engine.documents, tokens)
}

// cutLogs takes the latest records from the log, as an unclean election does, and gives their offsets to those that follow.
func cutLogs(w *world) error {
	rules := pick(w.random, rulesWhere(func(r ruleSet) bool { return !r.drops && !r.container })...)
	files, tokens := w.begin(false, newYear.Add(-10*time.Second))
	g := newGroup("live", rules.Set)
	unsaved, sent := false, slices.Clone(w.topic)
	w.run(g, func() {
		if w.random.IntN(2) == 0 {
			w.empty(g)
		}
		w.quiesce()
		// A crash at the same time leaves documents whose records and states are both gone.
		c := g.commit()
		unsaved = unsaved || c.Offset < c.Until
		cut := w.random.IntN(g.end + 1)
		w.epoch++
		w.topic = slices.Delete(slices.Clone(w.topic), cut, g.end)
		for i := cut; i < len(w.topic); i++ {
			w.topic[i].Offset, w.topic[i].Epoch = int64(i), w.epoch
		}
		g.end = min(len(w.topic), cut+w.random.IntN(8))
	})
	w.catchUp(g) // if no record has followed the last cut, a look at the log finds it
	counts, held := countLines(w.engine.documents, tokens), w.topic.holds(sent)
	for n := 1; n <= tokens; n++ {
		// Those documents may include a joined one, whose version then keeps its first file's late lines out.
		excused := unsaved && slices.ContainsFunc(files, func(f *file) bool {
			return f.growsLate() && bytes.Contains(f.content[f.end:], fmt.Appendf(nil, "#%d;", n))
		})
		if counts[n] == 0 && held[n] && !excused || counts[n] > 1 && !unsaved {
			return fmt.Errorf("line #%d is in %d documents:\n%s", n, counts[n], describe(w.engine.documents))
		}
	}
	return nil
}

// holds gives the lines that are still in the record that first brought them. One that comes
// again after its file has gone on past a gap is dropped, and the gap has been reported.
func (t topic) holds(sent topic) map[int]bool {
	held, next := map[int]bool{}, map[chunk.StreamID]uint64{}
	for _, r := range sent {
		var c chunkpb.Chunk
		must(chunk.Decode(r.Value, &c))
		id, end := chunk.StreamID(c.Stream), c.Offset+uint64(len(c.Data))
		if end <= next[id] {
			continue
		}
		fresh := c.Data[max(next[id], c.Offset)-c.Offset:]
		next[id] = end
		if !slices.ContainsFunc(t, func(kept source.Record) bool { return &kept.Value[0] == &r.Value[0] }) {
			continue
		}
		for _, line := range bytes.SplitAfter(fresh, []byte("\n")) {
			var n int
			if _, rest, _ := strings.Cut(string(line), "#"); strings.Contains(rest, "\n") { // one with no end may be held back
				_, _ = fmt.Sscanf(rest, "%d;", &n)
			}
			held[n] = true
		}
	}
	return held
}

// describe answers as a leader does, of the records that it has so far.
func (t topic) describe(epoch source.Epoch) partition.Log {
	log := partition.Log{End: int64(len(t)), Epoch: -1, EpochEnd: -1}
	if !epoch.Known {
		return log
	}
	log.EpochEnd = 0
	for _, r := range t {
		if r.Epoch <= epoch.Number {
			log.Epoch, log.EpochEnd = r.Epoch, r.Offset+1
		}
	}
	return log
}
