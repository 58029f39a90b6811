package route

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/tailrace-logs/tailrace/indexer/internal/condition"
	"github.com/tailrace-logs/tailrace/indexer/internal/document"
	"github.com/tailrace-logs/tailrace/internal/config"
)

const (
	defaultIndex  = "tailrace-{source}-{yyyy.MM}"
	defaultValues = 200
	// defaultBackfill lets one small file hold three years and their edges.
	defaultBackfill = 40
	// mostBackfill keeps its multiples from overflowing.
	mostBackfill = 1_000_000
	// remembered bounds the names that a router keeps.
	remembered = 8192
)

// Config is the routing keys of a pipeline.
type Config struct {
	Routes        []Route `yaml:"routes" json:"routes,omitempty"`
	Index         string  `yaml:"index" json:"index,omitempty"`
	FallbackIndex string  `yaml:"fallback_index" json:"fallback_index,omitempty"`
	MaxValues     int     `yaml:"max_index_values" json:"max_index_values,omitempty"`
	MaxBackfill   int     `yaml:"max_backfill_indices" json:"max_backfill_indices,omitempty"`
}

// Route sends the events that meet a condition to an index of their own.
type Route struct {
	If    *condition.Config `yaml:"if" json:"if,omitempty"`
	Index string            `yaml:"index" json:"index,omitempty"`
}

type target struct {
	when           *condition.Condition
	name, fallback *name
	warnings       [Diversions]*rate.Limiter
}

// Router is safe for concurrent use.
type Router struct {
	targets                []*target // the last has no condition
	maxValues, maxBackfill int
	admission              Admission
	log                    *zap.Logger

	mu    sync.RWMutex
	known map[string]Place // by a Memo's key
}

// Compile takes a resolver that refuses the fields that may differ on a replay. A nil admission admits everything.
func Compile(c Config, resolve condition.Resolver, admission Admission, log *zap.Logger) (*Router, error) {
	if admission == nil {
		admission = unbounded{}
	}
	r := &Router{
		maxValues: cmp.Or(c.MaxValues, defaultValues), maxBackfill: cmp.Or(c.MaxBackfill, defaultBackfill),
		admission: admission, log: log, known: map[string]Place{},
	}
	if r.maxValues < 0 {
		return nil, config.At(errors.New("must be at least 1"), "max_index_values")
	}
	if r.maxBackfill < 0 || r.maxBackfill > mostBackfill {
		return nil, config.At(fmt.Errorf("use a number from 1 to %d", mostBackfill), "max_backfill_indices")
	}
	var fallback *name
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
	return r, errors.Join(errs...)
}

func refuseFields(name string) (document.Field, error) {
	return 0, fmt.Errorf("a fallback index must suit every event, so it cannot take {%s}; use only text and a date", name)
}

func (r *Router) add(when *condition.Condition, source string, fallback *name, resolve condition.Resolver) error {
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
	for _, t := range r.targets {
		prefixes = append(prefixes, t.name.prefix(), t.fallback.prefix())
	}
	return prefixes
}

// Memo is one goroutine's last result, which the next event mostly shares.
type Memo struct {
	router    *Router
	key, last []byte
	place     Place
}

// Place says where an event is filed. It fails only if the Admission does.
func (r *Router) Place(ctx context.Context, m *Memo, e *Event) (Place, error) {
	chosen := 0
	for r.targets[chosen].when != nil && !r.targets[chosen].when.Holds(e.Text, e.Fields) {
		chosen++
	}
	t := r.targets[chosen]
	m.key = appendKey(m.key[:0], chosen, t.name, e)
	if m.router == r && bytes.Equal(m.key, m.last) {
		return m.place, nil
	}
	r.mu.RLock()
	place, known := r.known[string(m.key)]
	r.mu.RUnlock()
	if !known {
		var err error
		if place, err = r.decide(ctx, t, e); err != nil {
			return Place{}, err
		}
		r.remember(string(m.key), place)
	}
	m.router, m.place, m.key, m.last = r, place, m.last, m.key
	return place, nil
}

// appendKey appends all that the event's place depends on.
func appendKey(key []byte, chosen int, n *name, e *Event) []byte {
	own, read := e.days()
	key = binary.LittleEndian.AppendUint64(key, uint64(own)<<32|uint64(chosen))
	key = binary.LittleEndian.AppendUint64(key, uint64(read))
	for _, field := range n.fields {
		value, _ := e.Fields.Value(field)
		value = value[:min(len(value), maxName+1)]
		key = append(append(key, byte(len(value))), value...)
	}
	if timely(own, read) {
		return key
	}
	key = binary.LittleEndian.AppendUint64(key, e.earned())
	return append(append(key, e.File.Stream...), e.File.Host...)
}

func (r *Router) remember(key string, place Place) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.known) >= remembered {
		clear(r.known)
	}
	r.known[key] = place
}
