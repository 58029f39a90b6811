package health

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	// A replica that is not in the group is silent once it has not reported for silentAfter.
	silentAfter = 20 * time.Second
	// Memory is how long a replica that has ended is remembered.
	Memory = 10 * time.Minute
	// maxListed bounds the sources that an overview lists for one pipeline.
	maxListed = 100
)

// Member is a member of the consumer group, as Kafka describes it.
type Member struct {
	// Name is what the partitions call their owner.
	Name       string
	Partitions int
}

// Merge judges a group by the latest report of each replica, and by its members, whose keys are their ids.
func Merge(reports []*Report, members map[string]Member, now time.Time) Overview {
	o := Overview{WindowSeconds: int64(Window.Seconds()), Indexers: []Indexer{}}
	unreported := maps.Clone(members)
	var running, ended []*Report
	for _, r := range slices.SortedFunc(slices.Values(reports), func(a, b *Report) int { return strings.Compare(a.ID, b.ID) }) {
		indexer := r.indexer(members, now)
		delete(unreported, r.Member)
		hasEnded := indexer.State == Silent || indexer.State == Stopped
		if hasEnded {
			ended = append(ended, r)
		} else {
			running = append(running, r)
		}
		if !hasEnded || !r.isOver(reports, now) {
			o.Indexers = append(o.Indexers, indexer)
		}
	}
	for id, m := range unreported {
		o.Indexers = append(o.Indexers, Indexer{
			ID: id, Name: m.Name, Owner: m.Name, Partitions: m.Partitions, State: Unknown,
			Problem: "no report has come from it, so its events are not counted; it may be of an older release, or run with --once",
		})
	}
	slices.SortFunc(o.Indexers, func(a, b Indexer) int {
		return cmp.Or(byUrgency(a.State, b.State), strings.Compare(a.Name, b.Name), strings.Compare(a.ID, b.ID))
	})
	o.Engine = worstEngine(running)
	for _, r := range running {
		o.Archive, o.Forward = o.Archive.plus(r.Archive), o.Forward.plus(r.Forward)
	}
	// What an ended replica counted under other rules says nothing of those in use.
	ended = slices.DeleteFunc(ended, func(r *Report) bool {
		isInUse := len(running) == 0 || slices.ContainsFunc(running, func(other *Report) bool { return other.Rules == r.Rules })
		return !isInUse || now.Sub(r.Sent) > Window
	})
	o.Pipelines = mergePipelines(slices.Concat(running, ended))
	return o
}

func (r *Report) indexer(members map[string]Member, now time.Time) Indexer {
	member, isMember := members[r.Member]
	indexer := Indexer{
		ID: r.ID, Name: r.Host, State: OK, Version: r.Release, Rules: r.Rules, Seen: r.Sent.UTC(), Partitions: member.Partitions, Owner: member.Name,
	}
	switch {
	case r.Stopped:
		indexer.State = Stopped
	case !isMember && now.Sub(r.Sent) > silentAfter:
		indexer.State, indexer.Problem = Silent, "it was killed, or cannot reach Kafka; the others take its partitions"
	case r.Problem != "":
		indexer.State, indexer.Problem = Failing, r.Problem
	}
	return indexer
}

// isOver says that a replica which has ended is long gone, or was started again on its host.
func (r *Report) isOver(reports []*Report, now time.Time) bool {
	return now.Sub(r.Sent) > Memory || slices.ContainsFunc(reports, func(other *Report) bool {
		return other.Host == r.Host && other.Started.After(r.Started) && other.Started.After(r.Sent.Add(-silentAfter))
	})
}

// urgency has the most urgent first. A state of a later release comes before them all.
var urgency = []State{Unreachable, Closed, Blocked, Refusing, Silent, Failing, Lagging, OK, Unknown, Stopped}

func byUrgency(a, b State) int { return slices.Index(urgency, a) - slices.Index(urgency, b) }

func worstEngine(running []*Report) Engine {
	if len(running) == 0 {
		return Engine{State: Unknown, Problem: "no running indexer reports on it"}
	}
	worst := slices.MinFunc(running, func(a, b *Report) int { return byUrgency(a.Engine.State, b.Engine.State) })
	engine := worst.Engine
	if engine.State != OK && slices.ContainsFunc(running, func(r *Report) bool { return r.Engine.State == OK }) {
		engine.Problem = "from " + worst.Host + ": " + engine.Problem
	}
	return engine
}

// plus takes nil on either side.
func (l *Lag) plus(other *Lag) *Lag {
	if l == nil || other == nil {
		return cmp.Or(l, other)
	}
	sum := *l
	if byUrgency(other.State, l.State) < 0 {
		sum = *other
	}
	sum.Waiting, sum.Seconds = l.Waiting+other.Waiting, max(l.Seconds, other.Seconds)
	return &sum
}

func mergePipelines(reports []*Report) []Pipeline {
	sums := map[string]map[string]*Source{}
	for _, r := range reports {
		for name, sources := range r.Pipelines {
			if sums[name] == nil {
				sums[name] = map[string]*Source{}
			}
			for _, source := range sources {
				// A source that is quiet on one replica may have moved to another, whose news is fresher.
				sum := sums[name][source.Name]
				if sum == nil || sum.Quiet && !source.Quiet {
					sum = &Source{Name: source.Name, Quiet: source.Quiet}
					sums[name][source.Name] = sum
				}
				if sum.Quiet == source.Quiet {
					sum.add(source)
				}
			}
		}
	}
	pipelines := []Pipeline{}
	for name, sources := range sums {
		pipelines = append(pipelines, newPipeline(name, slices.SortedFunc(maps.Values(sources), byConcern)))
	}
	slices.SortFunc(pipelines, func(a, b Pipeline) int {
		return cmp.Or(byUrgency(a.State, b.State), cmp.Compare(b.faults(), a.faults()), strings.Compare(a.Name, b.Name))
	})
	return pipelines
}

func newPipeline(name string, sources []*Source) Pipeline {
	p := Pipeline{Name: name, State: OK, Sources: []Source{}, MoreSources: max(0, len(sources)-maxListed)}
	for _, source := range sources {
		if !source.Quiet {
			p.add(source.Counts)
			for step, count := range source.Steps {
				p.Steps = addStep(p.Steps, step, count)
			}
		}
		source.State = OK
		if source.isFailing() {
			source.State, p.State = Failing, Failing
			p.FailingSources++
		}
		if len(p.Sources) < maxListed {
			p.Sources = append(p.Sources, *source)
		}
	}
	return p
}

// Shown gives the overview as someone sees it who may, or may not, read log text.
func (o Overview) Shown(withLogText bool) Overview {
	o.LogTextHidden = !withLogText
	o.Pipelines = slices.Clone(o.Pipelines)
	for i := range o.Pipelines {
		sources := slices.Clone(o.Pipelines[i].Sources)
		o.Pipelines[i].Sources = sources
		for k := range sources {
			sources[k].Samples = slices.Clone(sources[k].Samples)
			for n := range sources[k].Samples {
				sources[k].Samples[n].show(withLogText)
			}
		}
	}
	return o
}

func (s *Sample) show(withLogText bool) {
	if !withLogText {
		s.Line, s.Caret = "", ""
	} else if s.Refusal != "" {
		s.Error += ": " + s.Refusal
	}
	s.Refusal = ""
}
