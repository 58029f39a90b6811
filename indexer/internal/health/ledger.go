package health

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
)

const (
	windowMinutes = 5
	// Window is how far back counts and samples go at most. They leave it a minute at a time.
	Window = windowMinutes * time.Minute
	// quietMinutes is how long a source stays failing after its last events were broken. Otherwise a job
	// that runs once an hour would look well most of the time, and never fail for long enough to raise an alert.
	quietMinutes = 120
	// A ledger takes new sources until it has maxSources, and then only those with a fault, until it has twice as many.
	maxSources = 1000
	// otherSources stands for those of a pipeline's sources that found no room.
	otherSources = "(others)"
	// A source keeps maxSamples, and once it has them, takes a new one after sampleEvery.
	maxSamples, sampleEvery = 3, 10 * time.Second
	// A sample is slow to make, so a replica makes at most samplesASecond, after a first burst.
	samplesASecond, sampleBurst = 20, 300
)

// Ledger holds what became of one replica's recent events. It is safe to share.
type Ledger struct {
	mu       sync.Mutex
	rules    *pipeline.Set
	accounts map[accountKey]*account
	sampling *rate.Limiter
}

type accountKey struct{ pipeline, source string }

// account is one source in one pipeline.
type account struct {
	minutes [windowMinutes]minute
	samples []Sample // the newest first
	sampled time.Time
}

type minute struct {
	number int64 // since 1970
	Counts
	steps map[string]uint64
}

// NewLedger counts the events of these rules.
func NewLedger(rules *pipeline.Set) *Ledger {
	return &Ledger{rules: rules, accounts: map[accountKey]*account{}, sampling: rate.NewLimiter(samplesASecond, sampleBurst)}
}

// Use forgets the counts of the pipelines that have changed, so that a mended one is well at once and the others still fail.
func (l *Ledger) Use(rules *pipeline.Set) {
	l.mu.Lock()
	defer l.mu.Unlock()
	unchanged := rules.Unchanged(l.rules)
	maps.DeleteFunc(l.accounts, func(key accountKey, _ *account) bool { return !slices.Contains(unchanged, key.pipeline) })
	l.rules = rules
}

// Rules gives those that the ledger counts.
func (l *Ledger) Rules() *pipeline.Set {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.rules
}

// wanted is a sample that is yet to be made.
type wanted struct {
	account       *account
	stream        *pipeline.Stream
	span          *regroup.Span
	step, refusal string
}

// Take adds a tally and empties it. A nil ledger only empties it.
func (l *Ledger) Take(t *Tally, now time.Time) {
	defer t.reset()
	if l == nil || len(t.runs) == 0 {
		return
	}
	for _, w := range l.count(t, now) {
		sample := w.sample(now)
		l.mu.Lock()
		w.account.samples = append([]Sample{sample}, w.account.samples[:min(len(w.account.samples), maxSamples-1)]...)
		l.mu.Unlock()
	}
}

func (l *Ledger) count(t *Tally, now time.Time) (samples []wanted) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, run := range t.runs {
		if run.stream.Schema.Rules != l.rules.Schema().Rules {
			continue // A partition is finishing a range under earlier rules.
		}
		a := l.accountOf(&run)
		m := a.minuteOf(now)
		m.add(run.Counts)
		for _, f := range t.faultsOf(i) {
			if f.step != misfitStep {
				m.steps = addStep(m.steps, f.step, f.count)
			}
			for n := range min(f.count, maxSamples) {
				isDue := len(a.samples)+int(n) < maxSamples || now.Sub(a.sampled) >= sampleEvery
				if isDue && l.sampling.AllowN(now, 1) {
					a.sampled = now
					samples = append(samples, wanted{a, run.stream, f.spans[n], f.step, f.refusals[n]})
				}
			}
		}
	}
	return samples
}

func (l *Ledger) accountOf(r *run) *account {
	key := accountKey{r.stream.Label(), heartbeat.Clip(r.stream.Author.Source)}
	room := maxSources
	if r.faults() > 0 {
		room *= 2
	}
	if l.accounts[key] == nil && len(l.accounts) >= room {
		key.source = otherSources
	}
	if l.accounts[key] == nil {
		key.source = strings.Clone(key.source) // It would keep the whole origin in memory.
		l.accounts[key] = new(account)
	}
	return l.accounts[key]
}

func minuteNumber(at time.Time) int64 { return at.Unix() / 60 }

func (a *account) minuteOf(now time.Time) *minute {
	number := minuteNumber(now)
	m := &a.minutes[number%windowMinutes]
	if m.number != number {
		*m = minute{number: number}
	}
	return m
}

func (w wanted) sample(now time.Time) Sample {
	quote := w.stream.Quote(w.span, w.refusal)
	sample := Sample{
		Time: now.UTC(), Host: strings.Clone(heartbeat.Clip(w.stream.HostOf(w.span))), Path: strings.Clone(heartbeat.Clip(w.stream.Path())), Offset: w.span.Offset,
		Step: w.step, Error: heartbeat.Clip(quote.Error), Line: quote.Line, Caret: quote.Caret,
	}
	if w.step == misfitStep {
		sample.Error, sample.Caret, sample.Refusal = "a field does not fit the index's mapping", "", quote.Remark
	}
	return sample
}

// Sources gives the sources of each pipeline, in no order, and forgets those that have nothing recent to tell.
// A pipeline of the config is there even if it has none.
func (l *Ledger) Sources(now time.Time) (rules string, pipelines map[string][]Source) {
	l.mu.Lock()
	defer l.mu.Unlock()
	pipelines = map[string][]Source{}
	for _, name := range l.rules.Labels() {
		pipelines[name] = nil
	}
	maps.DeleteFunc(l.accounts, func(key accountKey, a *account) bool {
		source := a.recent(now)
		source.Name = key.source
		if source.Counts == (Counts{}) {
			return true
		}
		pipelines[key.pipeline] = append(pipelines[key.pipeline], source)
		return false
	})
	return l.rules.Schema().Rules, pipelines
}

func (a *account) recent(now time.Time) (sum Source) {
	isOld := func(number int64) bool { return number <= minuteNumber(now)-windowMinutes }
	for _, m := range a.minutes {
		if !isOld(m.number) {
			sum.add(Source{Counts: m.Counts, Steps: m.steps})
		}
	}
	last := slices.MaxFunc(a.minutes[:], func(a, b minute) int { return cmp.Compare(a.number, b.number) })
	if !last.isBroken() || minuteNumber(now) > last.number+quietMinutes {
		a.samples = slices.DeleteFunc(a.samples, func(s Sample) bool { return isOld(minuteNumber(s.Time)) })
	} else if isOld(last.number) {
		sum = Source{Quiet: true, Counts: last.Counts, Steps: maps.Clone(last.steps)}
	}
	sum.Samples = slices.Clone(a.samples)
	return sum
}
