package simulation

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

// flaw breaks one delivery rule on purpose, to show that the checks notice.
type flaw int

const (
	none flaw = iota
	statesFirst
	noVersions
	forgetRules
	keepLiveStates
	forgetProgress
	noEpochs
	successorsFirst
	noJoins
	noFence
	noWithdrawals
)

// world is one partition, its engine, and the replicas that have owned it.
type world struct {
	random   *rand.Rand
	renderer *pipeline.Renderer
	flaw     flaw
	topic    topic
	engine   *engine
	// forwarded is nil unless the scenario forwards.
	forwarded *forwardTopic
	// One operation in crashes is a replica's last; 0 is never.
	crashes     int
	longOutages bool       // A crashed member is replaced only after the tombstones have expired.
	zombies     []*replica // former owners that have not noticed yet
	late        []func()
	generations int
	epoch       int32 // of the leader
}

// group is a consumer group's hold on the partition.
type group struct {
	name      string
	offset    int64
	metadata  string
	member    *replica
	rules     *pipeline.Set  // those that a new replica starts with
	replay    *replay.Replay // nil for the live group
	knownOnly bool
	end       int // of the records that it can see
}

func newGroup(name string, rules *pipeline.Set) *group {
	return &group{name: name, offset: -1, rules: rules}
}

func (g *group) commit() source.Commit {
	c, err := source.ParseCommit(g.offset, g.metadata, "topic")
	must(err)
	return c
}

func (g *group) readable(t topic) topic { return t[:g.end] }

func (w *world) member(g *group) *replica {
	if g.member != nil && g.member.crashed && w.longOutages {
		w.quiesce()
		w.engine.dropTombstones()
	}
	if g.member == nil || g.member.crashed {
		g.member = w.newReplica(g, g.rules)
	}
	return g.member
}

// step lets the group's member, a former owner or a late write act, or moves the partition.
func (w *world) step(g *group) {
	switch n := w.random.IntN(24); {
	case n < 2 && len(w.late) > 0:
		w.deliverLate()
	case n < 6 && len(w.zombies) > 0:
		w.stepZombie()
	case n == 6:
		w.zombies, g.member = append(w.zombies, w.member(g)), nil
	case n == 7:
		w.stop(g)
	case n == 8 && len(w.late)+len(w.zombies) == 0 && g.member == nil:
		w.engine.dropTombstones()
	default:
		_ = expected(w.member(g).step())
	}
}

// stop ends the member as SIGTERM does, unless it crashes on the way.
func (w *world) stop(g *group) (clean bool) {
	var err error
	if r := w.member(g); r.begun {
		err = r.owner.Release(context.Background())
	}
	g.member = nil
	return expected(err) == nil
}

func (w *world) deliverLate() {
	i := w.random.IntN(len(w.late))
	w.late[i]()
	w.late = slices.Delete(w.late, i, i+1)
}

func (w *world) stepZombie() {
	i := w.random.IntN(len(w.zombies))
	if z := w.zombies[i]; z.crashed || expected(z.step()) != nil || w.random.IntN(8) == 0 {
		z.crash()
		w.zombies = slices.Delete(w.zombies, i, i+1)
	}
}

// catchUp has the group read all that it can see and stop cleanly. The former owners have the last word.
func (w *world) catchUp(g *group) {
	crashes := w.crashes
	w.crashes = 0
	for err := partition.ErrRewound; err != nil; {
		err = w.member(g).process(g.end)
		if !errors.Is(err, partition.ErrRewound) {
			must(err)
		}
	}
	w.stop(g)
	w.crashes = crashes
	w.quiesce()
}

func (w *world) quiesce() {
	for len(w.zombies) > 0 {
		w.stepZombie()
	}
	for len(w.late) > 0 {
		w.deliverLate()
	}
}

func expected(err error) error {
	if !errors.Is(err, errCrashed) && !errors.Is(err, errFenced) && !errors.Is(err, partition.ErrRewound) {
		must(err)
	}
	return err
}

// cleanPass gives the documents that one replica makes of a topic when nothing fails.
func (w *world) cleanPass(t topic, rules *pipeline.Set) map[place]stored {
	clean := &world{random: w.random, renderer: w.renderer, topic: t, engine: newEngine()}
	g := newGroup("clean", rules)
	g.end = len(t)
	clean.catchUp(g)
	clean.engine.dropTombstones()
	return clean.engine.documents
}
