package simulation

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"sync"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/forward"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/condition"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
)

// wanted holds and stops holding again and again as an event grows, since it looks at the last line's token.
const wanted = `[02468];$`

var forwardRules = sync.OnceValue(func() *forward.Rules {
	rules, err := forward.Compile([]forward.Config{{Topic: "json", If: &condition.Config{Expr: fmt.Sprintf("message matches %q", wanted)}}}, nil, "")
	must(err)
	return rules
})

// forwardTopic is a forward topic as compaction leaves it. Its places have no index.
type forwardTopic struct {
	last map[place]stored
	// holder has the transactional id.
	holder *replica
	// finished has the versions that were written as more than a line with no end.
	finished map[versionOf]bool
}

type versionOf struct {
	place
	version uint64
}

// change is a record on its way to the topic. A document is ready once the engine has answered for it.
type change struct {
	at place
	stored
	ready, superseded bool
}

// producer is what a replica has of the topic.
type producer struct {
	confirm func(context.Context) error
	opened  bool
	changes []*change
}

func (p *producer) SetConfirm(confirm func(context.Context) error) { p.confirm = confirm }

func (r *replica) Topics(ctx context.Context, stream *pipeline.Stream, span *regroup.Span) ([]string, error) {
	if r.world.forwarded == nil {
		return nil, nil
	}
	return forwardRules().Topics(ctx, stream, span)
}

func (r *replica) Withdraw(stream *pipeline.Stream, _ string, offset, version uint64) {
	if r.world.flaw != noWithdrawals {
		r.changes = append(r.changes, &change{at: place{"", stream.ID, offset}, version: version, ready: true})
	}
}

// queueChange takes the document that has just been rendered, and gives what to call when the engine has it.
func (r *replica) queueChange(span *regroup.Span, at place, document stored) (written func()) {
	topic := r.world.forwarded
	if topic == nil || span.Unfinished {
		return func() {}
	}
	c := &change{at: place{"", at.stream, at.offset}, stored: document}
	topic.finished[versionOf{c.at, c.version}] = true
	if len(forwardRules().AppendTopics(nil, r.world.renderer, []byte(document.source))) > 0 {
		r.changes = append(r.changes, c)
	}
	return func() { c.ready, c.superseded = true, r.documents[at].version > c.version }
}

// forwardReady sends the changes that are ready and wait behind no other.
func (r *replica) forwardReady() error {
	topic := r.world.forwarded
	for len(r.changes) > 0 && r.changes[0].ready {
		if err := r.holdTransactionalID(); err != nil {
			return err
		}
		if c := r.changes[0]; !c.superseded {
			topic.last[c.at] = c.stored
		}
		r.changes = r.changes[1:]
	}
	return nil
}

// holdTransactionalID lets even a former owner take the id, as one may that was frozen just then.
func (r *replica) holdTransactionalID() error {
	topic := r.world.forwarded
	if err := r.mayCrash(); err != nil || r.opened && topic.holder == r || r.world.flaw == noFence {
		return err
	}
	topic.holder = r
	err := r.confirm(context.Background())
	r.opened = err == nil
	return err
}

// forwards is sameRules, after which the topic must have what the index has and the condition wants.
func forwards(w *world) error {
	topic := &forwardTopic{last: map[place]stored{}, finished: map[versionOf]bool{}}
	w.forwarded = topic
	w.longOutages = w.random.IntN(4) == 0
	if err := sameRules(w); err != nil {
		return err
	}
	want := map[place]stored{}
	for at, d := range w.engine.documents {
		at.index = ""
		if wantedMessage.MatchString(d.source) && topic.finished[versionOf{at, d.version}] {
			want[at] = d
		}
	}
	maps.DeleteFunc(topic.last, func(_ place, s stored) bool { return s.source == "" })
	if !maps.Equal(topic.last, want) {
		return fmt.Errorf("the compacted topic has\n%s\nand the index\n%s", describe(topic.last), describe(want))
	}
	return nil
}

var wantedMessage = regexp.MustCompile(`"message":"[^"]*[02468];"`)

func TestForwardTopicEqualsTheIndex(t *testing.T) {
	renderer := pipeline.NewRenderer()
	for seed := *firstSeed; seed < *firstSeed+max(*seeds/8, 1); seed++ {
		if err := simulate(seed, forwards, none, renderer); err != nil {
			t.Fatalf("-first %d -seeds 1: %v", seed, err)
		}
	}
}

func TestBrokenForwardingIsNoticed(t *testing.T) {
	for name, flaw := range map[string]flaw{"no fence": noFence, "no tombstones": noWithdrawals} {
		renderer := pipeline.NewRenderer()
		seed := uint64(7679) // Few seeds need the fence, so the search starts at one that does.
		for seed < 20_000 && simulate(seed, forwards, flaw, renderer) == nil {
			seed++
		}
		if seed == 20_000 {
			t.Errorf("%s: no seed fails", name)
		}
	}
}
