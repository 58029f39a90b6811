package pipeline

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Correlate gathers the events of one stream that share a key.
type Correlate struct {
	Key       string        `yaml:"key" json:"key,omitempty"`
	End       string        `yaml:"end" json:"end,omitempty"`
	Timeout   time.Duration `yaml:"timeout" json:"timeout,omitempty"`
	MaxEvents int           `yaml:"max_events" json:"max_events,omitempty"`
}

// Shorthand implements config.Shorthand.
func (*Correlate) Shorthand() string { return "key" }

// maxKey bounds the memory of an open group. An event with a longer key joins no group.
const maxKey = 1024

// correlator is a compiled Correlate.
type correlator struct {
	rules          regroup.Correlation
	key, end       *pattern.Pattern
	field, members document.Field
}

func compileCorrelator(c *Correlate, fields *step.Fields) (_ *correlator, err error) {
	if c == nil {
		return nil, nil
	}
	if c.Timeout < 0 || c.MaxEvents < 0 {
		return nil, errors.New("timeout and max_events must be above zero")
	}
	k := &correlator{rules: regroup.Correlation{Name: c.Key, Timeout: cmp.Or(c.Timeout, time.Minute), MaxEvents: cmp.Or(c.MaxEvents, 1000)}}
	k.key, err = pattern.Compile(c.Key)
	if err != nil {
		return nil, config.At(err, "key")
	}
	names := slices.Compact(slices.Sorted(slices.Values(k.key.Names())))[1:]
	if len(names) != 1 {
		return nil, config.At(errors.New(`the key must name exactly one field, as in order=(?P<order.id>\w+)`), "key")
	}
	k.field, err = fields.Write(names[0], "keyword")
	if err != nil {
		return nil, config.At(err, "key")
	}
	k.members, _ = fields.Write("log.events", "long") // The name is valid, so this cannot fail.
	if c.End != "" {
		k.end, err = pattern.Compile(c.End)
	}
	return k, config.At(err, "end")
}

// inspection is scratch for reading a first line, which several goroutines may do at once.
type inspection struct {
	step.Event
	template template
	bounds   []int
}

var inspections = sync.Pool{New: func() any { return new(inspection) }}

func (k *correlator) bind(s *Stream) *regroup.Correlation {
	rules := k.rules
	rules.Inspect = func(line []byte, readTime time.Time) (key string, at time.Time, last bool) {
		in := inspections.Get().(*inspection)
		defer inspections.Put(in)
		in.template.begin(&in.Event, s, line, readTime)
		s.steps.FindTime(&in.Event)
		key = k.keyOf(in, line)
		return key, in.Time, key != "" && k.end != nil && k.end.Match(line)
	}
	return &rules
}

// split gives the events of a group, whose text has them joined by newlines.
func (k *correlator) split(rules *regroup.Rules, group *regroup.Event) (members [][]byte) {
	in := inspections.Get().(*inspection)
	defer inspections.Put(in)
	var last []byte
	previous := func() []byte { return last }
	start, at := 0, 0
	for line := range bytes.SplitSeq(group.Text, []byte("\n")) {
		begins := (rules.Starts == nil && rules.Ends == nil) ||
			(rules.Starts != nil && rules.Starts(line, previous, nil)) || (rules.Ends != nil && rules.Ends(last))
		if at > 0 && begins && k.keyOf(in, line) == group.Key {
			members = append(members, group.Text[start:at-1])
			start = at
		}
		last = line
		at += len(line) + 1
	}
	return append(members, group.Text[start:])
}

// keyOf gives the line's key, or "".
func (k *correlator) keyOf(in *inspection, line []byte) string {
	var found bool
	in.bounds, found = k.key.Find(line, in.bounds)
	for group, name := range k.key.Names() {
		if start, end := in.bounds[2*group], in.bounds[2*group+1]; found && name != "" && start < end && end-start <= maxKey {
			return string(line[start:end])
		}
	}
	return ""
}
