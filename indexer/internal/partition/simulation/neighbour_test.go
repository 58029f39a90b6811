package simulation

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
)

const neighbourName = "neighbour"

// neighbour is another group, with a topic, rules and faults of its own, that writes to the same indices.
type neighbour struct {
	*world
	group *group
}

func isNeighbours(at place) bool { return at.stream[1] == 1 }

// newNeighbour sometimes gives one that a promote cannot find, and so cannot pause.
func (w *world) newNeighbour() *neighbour {
	set := pick(w.random, allRules()...)
	n := &neighbour{&world{random: w.random, renderer: w.renderer, engine: w.engine, crashes: w.crashes}, newGroup(neighbourName, set.Set)}
	files, _ := newFiles(w.random, set.container)
	for _, f := range files {
		f.id[1] = 1
	}
	n.topic = ship(w.random, files, newYear.Add(-10*time.Second))
	if w.random.IntN(3) > 0 {
		must(state.NotePrefixes(context.Background(), w.engine, neighbourName, set.Set))
	}
	return n
}

// step keeps the tombstones of the other group, whose former owners the world does not know of.
func (o *operator) step(w *world, g *group) {
	theirs := map[place]stored{}
	for at, s := range o.documents {
		if s.source == "" && isNeighbours(at) == (w == o.world) {
			theirs[at] = s
		}
	}
	w.step(g)
	maps.Copy(o.documents, theirs)
}

// settleRereading ends the former owners, and a member that is still reading their records again. Its
// stale writes would rely on tombstones, which do not outlast a switch. That is a stated limit.
func (n *neighbour) settleRereading() {
	if g := n.group; g.member != nil && g.member.owner.Position() < g.commit().Until {
		n.zombies, g.member = append(n.zombies, g.member), nil
	}
	n.quiesce()
}

// finish has it read the rest. Its documents must then be as if nobody had promoted.
func (n *neighbour) finish() error {
	n.group.end = len(n.topic)
	n.catchUp(n.group)
	got := n.engine.search(livePatterns)
	maps.DeleteFunc(got, func(at place, _ stored) bool { return !isNeighbours(at) })
	if want := n.cleanPass(n.topic, n.group.rules); !maps.Equal(got, want) {
		return fmt.Errorf("the other group's documents are\n%s\nwant\n%s", describe(got), describe(want))
	}
	return nil
}
