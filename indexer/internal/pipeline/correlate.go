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

// maxKey bounds what an open group costs; a longer key leaves its event alone.
const maxKey = 1024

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
	if k.key, err = pattern.Compile(c.Key); err != nil {
		return nil, config.At(err, "key")
	}
	names := slices.Compact(slices.Sorted(slices.Values(k.key.Names())))[1:]
	if len(names) != 1 {
		return nil, config.At(errors.New(`the key must name exactly one field, as in order=(?P<order.id>\w+)`), "key")
	}
	if k.field, err = fields.Write(names[0], "keyword"); err != nil {
		return nil, config.At(err, "key")
	}
	k.members, _ = fields.Write("log.events", "long") // a fixed name
	if c.End != "" {
		k.end, err = pattern.Compile(c.End)
	}
	return k, config.At(err, "end")
}

// inspection is scratch for reading a first line, which several goroutines may do at once.
type inspection struct {
	step.Event
	bounds []int
}

var inspections = sync.Pool{New: func() any { return new(inspection) }}

func (k *correlator) bind(b *Binding) *regroup.Correlation {
	rules := k.rules
	rules.Inspect = func(line []byte, readTime time.Time) (key string, at time.Time, last bool) {
		in := inspections.Get().(*inspection)
		defer inspections.Put(in)
		b.begin(&in.Event, line, readTime)
		b.steps.FindTime(&in.Event)
		key = k.find(in, line)
		return key, in.Time, key != "" && k.end != nil && k.end.Match(line)
	}
	return &rules
}

// split gives the events of a group.
func (k *correlator) split(rules *regroup.Rules, group *regroup.Event) (members [][]byte) {
	in := inspections.Get().(*inspection)
	defer inspections.Put(in)
	var last []byte
	previous := func() []byte { return last }
	start, at := 0, 0
	for line := range bytes.SplitSeq(group.Text, []byte("\n")) {
		begins := (rules.Starts == nil && rules.Ends == nil) ||
			(rules.Starts != nil && rules.Starts(line, previous)) || (rules.Ends != nil && rules.Ends(last))
		if at > 0 && begins && k.find(in, line) == group.Key {
			members, start = append(members, group.Text[start:at-1]), at
		}
		last, at = line, at+len(line)+1
	}
	return append(members, group.Text[start:])
}

func (k *correlator) find(in *inspection, line []byte) string {
	var found bool
	in.bounds, found = k.key.Find(line, in.bounds)
	for group, name := range k.key.Names() {
		if start, end := in.bounds[2*group], in.bounds[2*group+1]; found && name != "" && start < end && end-start <= maxKey {
			return string(line[start:end])
		}
	}
	return ""
}
