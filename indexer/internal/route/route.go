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

	"github.com/tailrace-logs/tailrace/indexer/internal/condition"
	"github.com/tailrace-logs/tailrace/indexer/internal/document"
	"github.com/tailrace-logs/tailrace/internal/config"
)

const (
	defaultIndex  = "tailrace-{source}-{yyyy.MM}"
	defaultValues = 200
	// remembered bounds the names that a router keeps.
	remembered = 8192
)

// Config is the routing keys of a pipeline.
type Config struct {
	Routes        []Route `yaml:"routes" json:"routes,omitempty"`
	Index         string  `yaml:"index" json:"index,omitempty"`
	FallbackIndex string  `yaml:"fallback_index" json:"fallback_index,omitempty"`
	MaxValues     int     `yaml:"max_index_values" json:"max_index_values,omitempty"`
}

// Route sends the events that meet a condition to an index of their own.
type Route struct {
	If    *condition.Config `yaml:"if" json:"if,omitempty"`
	Index string            `yaml:"index" json:"index,omitempty"`
}

// Admit says whether scope admits value, among at most limit distinct ones. Its answers never change.
type Admit func(ctx context.Context, scope, value string, limit int) (bool, error)

type target struct {
	when           *condition.Condition
	name, fallback *name
}

// Router is safe for concurrent use.
type Router struct {
	targets []target // the last has no condition
	limit   int
	admit   Admit

	mu    sync.RWMutex
	known map[string]string // from a Memo's key to the index
}

// Compile takes a resolver that refuses the fields that may differ on a replay.
func Compile(c Config, resolve condition.Resolver, admit Admit) (*Router, error) {
	r := &Router{limit: cmp.Or(c.MaxValues, defaultValues), admit: admit, known: map[string]string{}}
	if r.limit < 0 {
		return nil, config.At(errors.New("must be at least 1"), "max_index_values")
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
	r.targets = append(r.targets, target{when, n, fallback})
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
	index     string
}

// Index names the index for an event's whole text, fields and time. It fails only if Admit does.
func (r *Router) Index(ctx context.Context, m *Memo, text []byte, d *document.Document, at time.Time) (string, error) {
	chosen := 0
	for r.targets[chosen].when != nil && !r.targets[chosen].when.Holds(text, d) {
		chosen++
	}
	t := &r.targets[chosen]
	m.key = binary.LittleEndian.AppendUint64(m.key[:0], uint64(at.Unix()/(24*60*60))<<32|uint64(chosen))
	for _, field := range t.name.fields {
		value, _ := d.Value(field)
		value = value[:min(len(value), maxName+1)]
		m.key = append(append(m.key, byte(len(value))), value...)
	}
	if m.router == r && bytes.Equal(m.key, m.last) {
		return m.index, nil
	}
	r.mu.RLock()
	index, known := r.known[string(m.key)]
	r.mu.RUnlock()
	if !known {
		var err error
		if index, err = r.decide(ctx, t, d, at); err != nil {
			return "", err
		}
		r.remember(string(m.key), index)
	}
	m.router, m.index, m.key, m.last = r, index, m.last, m.key
	return index, nil
}

func (r *Router) decide(ctx context.Context, t *target, d *document.Document, at time.Time) (string, error) {
	index, values := t.name.render(d, at)
	admitted, err := index != "", error(nil)
	if admitted && len(t.name.fields) > 0 {
		admitted, err = r.admit(ctx, t.name.source, values, r.limit)
	}
	if !admitted {
		index, _ = t.fallback.render(d, at)
	}
	return index, err
}

func (r *Router) remember(key, index string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.known) >= remembered {
		clear(r.known)
	}
	r.known[key] = index
}
