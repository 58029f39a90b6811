// Package route chooses each document's index. The name is one that the engines take, a repeated write
// gets the same one, and log content can open only a bounded number of indices.
package route

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/tailrace-logs/tailrace/indexer/internal/period"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/condition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/config"
)

const (
	defaultIndex  = "tailrace-{source}-{yyyy.MM}"
	defaultValues = 200
	// defaultBackfill lets one small file fill monthly indices for a little over three years.
	defaultBackfill = 40
	// mostBackfill bounds max_backfill_indices, so that its multiples cannot overflow.
	mostBackfill = 1_000_000
	// remembered bounds the names that a router keeps.
	remembered = 8192
)

// Config is the routing keys of a pipeline.
type Config struct {
	Routes        []Route       `yaml:"routes" json:"routes,omitempty"`
	Index         string        `yaml:"index" json:"index,omitempty"`
	FallbackIndex string        `yaml:"fallback_index" json:"fallback_index,omitempty"`
	MaxValues     int           `yaml:"max_index_values" json:"max_index_values,omitempty"`
	MaxBackfill   int           `yaml:"max_backfill_indices" json:"max_backfill_indices,omitempty"`
	Retention     period.Period `yaml:"retention" json:"retention,omitzero"`
}

// Route sends the events that meet a condition to an index of their own.
type Route struct {
	If    *condition.Config `yaml:"if" json:"if,omitempty"`
	Index string            `yaml:"index" json:"index,omitempty"`
}

// target is a compiled route.
type target struct {
	when           *condition.Condition
	name, fallback *indexName
	warnings       [Diversions]*rate.Limiter
}

// Router is one pipeline's routes. It is safe for concurrent use.
type Router struct {
	targets                []*target // the last has no condition
	maxValues, maxBackfill int
	retention              period.Period
	admission              Admission
	log                    *zap.Logger

	mu    sync.RWMutex
	known map[question]Place
}

// Compile takes a resolver that refuses the fields that may differ on a replay. A nil admission admits everything.
func Compile(c Config, resolve condition.Resolver, admission Admission, log *zap.Logger) (*Router, error) {
	if admission == nil {
		admission = unbounded{}
	}
	r := &Router{
		maxValues: cmp.Or(c.MaxValues, defaultValues), maxBackfill: cmp.Or(c.MaxBackfill, defaultBackfill),
		retention: c.Retention, admission: admission, log: log, known: map[question]Place{},
	}
	if r.maxValues < 0 {
		return nil, config.At(errors.New("must be at least 1"), "max_index_values")
	}
	if r.maxBackfill < 0 || r.maxBackfill > mostBackfill {
		return nil, config.At(fmt.Errorf("use a number from 1 to %d", mostBackfill), "max_backfill_indices")
	}
	var fallback *indexName
	var err error
	if c.FallbackIndex != "" {
		fallback, err = compileName(c.FallbackIndex, refuseFields)
	}
	errs := []error{config.At(err, "fallback_index")}
	for i, route := range c.Routes {
		when, err := condition.Compile(route.If, resolve)
		if route.If == nil || route.Index == "" {
			return nil, config.At(errors.New("a route needs both if and index"), "routes", i)
		}
		errs = append(errs, config.At(err, "routes", i, "if"), config.At(r.add(when, route.Index, fallback, resolve), "routes", i, "index"))
	}
	errs = append(errs, config.At(r.add(nil, cmp.Or(c.Index, defaultIndex), fallback, resolve), "index"))
	if err := errors.Join(errs...); err != nil {
		return r, err
	}
	return r, config.At(r.checkRetention(), "retention")
}

func refuseFields(name string) (document.Field, error) {
	return 0, fmt.Errorf("a fallback index must suit every event, so it cannot take {%s}; use only text and a date", name)
}

func (r *Router) add(when *condition.Condition, source string, fallback *indexName, resolve condition.Resolver) error {
	n, err := compileName(source, resolve)
	if err == nil && fallback == nil {
		fallback, err = compileName(n.withoutFields("other"), refuseFields)
	}
	t := &target{when: when, name: n, fallback: fallback}
	for i := range t.warnings {
		t.warnings[i] = rate.NewLimiter(rate.Every(time.Minute), 1)
	}
	r.targets = append(r.targets, t)
	return err
}

// Prefixes gives the fixed beginning of every name that the router can give.
func (r *Router) Prefixes() (prefixes []string) {
	for n := range r.names() {
		prefixes = append(prefixes, n.prefix())
	}
	return prefixes
}

// names gives each route's name and its fallback.
func (r *Router) names() iter.Seq[*indexName] {
	return func(yield func(*indexName) bool) {
		for _, t := range r.targets {
			if !yield(t.name) || !yield(t.fallback) {
				return
			}
		}
	}
}

// situation is all that an event's place depends on, but for the values in its name.
type situation struct {
	target    *target
	own, read int64 // days
	file      *File
	earned    uint64
}

func situationOf(t *target, e *Event) situation {
	own, read := e.days()
	return situation{target: t, own: own, read: read, file: e.File, earned: e.earned()}
}

// question is the key of a remembered place. It leaves out the file unless the event is backfill, so that files share answers.
type question struct {
	situation
	values string
}

// Memo is one goroutine's last result, which the next event mostly shares.
type Memo struct {
	situation     situation
	values, spare []byte
	place         Place
}

// Place says where an event is filed. Its index is "" if it has expired. It fails only if the Admission does.
func (r *Router) Place(ctx context.Context, m *Memo, e *Event) (Place, error) {
	chosen := 0
	for r.targets[chosen].when != nil && !r.targets[chosen].when.Holds(e.Text, e.Fields) {
		chosen++
	}
	now := situationOf(r.targets[chosen], e)
	values := m.spare[:0]
	for _, field := range now.target.name.fields {
		value, _ := e.Fields.Value(field)
		value = value[:min(len(value), maxName+1)]
		values = append(append(values, byte(len(value))), value...)
	}
	m.spare = values
	if now != m.situation || !bytes.Equal(values, m.values) {
		place, err := r.recall(ctx, now, values, e)
		if err != nil {
			return Place{}, err
		}
		*m = Memo{situation: now, values: values, spare: m.values, place: place}
	}
	if m.place.hasExpired() {
		return r.refile(ctx, now.target, m.values, *e, m.place)
	}
	return m.place, nil
}

// recall gives the place that any goroutine has decided already, or else decides it.
func (r *Router) recall(ctx context.Context, now situation, values []byte, e *Event) (Place, error) {
	if timely(now.own, now.read) {
		now.file, now.earned = nil, 0
	}
	r.mu.RLock()
	place, known := r.known[question{now, string(values)}]
	r.mu.RUnlock()
	if known {
		return place, nil
	}
	place, err := r.decide(ctx, now.target, e)
	if err != nil {
		return Place{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.known) >= remembered {
		clear(r.known)
	}
	r.known[question{now, string(values)}] = place
	return place, nil
}

// Names gives patterns that match every name that the router can give.
func (r *Router) Names() (patterns []NamePattern) {
	for n := range r.names() {
		patterns = append(patterns, n.patternFor(""))
	}
	return patterns
}
