package step

import (
	"bytes"
	"errors"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/layout"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Regex fills a field from each named group of the first pattern that matches.
type Regex struct {
	Patterns   []string `yaml:"pattern" json:"pattern,omitempty"`
	Field      string   `yaml:"field" json:"field,omitempty"`
	TimeFormat []string `yaml:"time_format" json:"time_format,omitempty"`

	start  string     // a preset's pattern for first lines
	except laterLines // those that match it and are not first lines

	usualTimes []timestamp.Format // if set, what an empty TimeFormat stands for
}

// Shorthand implements config.Shorthand.
func (*Regex) Shorthand() string { return "pattern" }

func (c *Regex) compile(b *builder) (action, error) { return c.compileWith(b, pattern.Compile) }

func (c *Regex) compileWith(b *builder, dialect func(string) (*pattern.Pattern, error)) (action, error) {
	var starts []func([]byte) bool
	if c.start != "" {
		starts = append(starts, pattern.MustCompile(c.start).Match)
	}
	if err := b.parses(c.Field, starts...); err != nil {
		return nil, err
	}
	if c.except.line != "" {
		b.steps.exceptions = append(b.steps.exceptions, c.except.compile())
	}
	formats, err := timeFormats(c.TimeFormat)
	if err != nil {
		return nil, config.At(err, "time_format")
	}
	if len(c.TimeFormat) == 0 && c.usualTimes != nil {
		formats = c.usualTimes
	}
	return firstMatch(c.Patterns, func(source string) (*extractor, error) {
		p, err := dialect(source)
		if err != nil {
			return nil, err
		}
		return b.extractorOf(p, formats)
	})
}

func timeFormats(layouts []string) ([]timestamp.Format, error) {
	if len(layouts) == 0 {
		return timestamp.Usual, nil
	}
	formats, errs := make([]timestamp.Format, len(layouts)), make([]error, len(layouts))
	for i, layout := range layouts {
		formats[i], errs[i] = timestamp.Compile(layout)
		errs[i] = config.At(errs[i], i)
	}
	return formats, errors.Join(errs...)
}

// Mismatch is the failure of a step that reads with patterns.
type Mismatch struct{ extractors []*extractor }

func (*Mismatch) Error() string { return "the text does not match" }

// Explain says how far the pattern that did best got in the step's input.
func (m *Mismatch) Explain(input []byte) (best pattern.Stop) {
	for i, x := range m.extractors {
		if stop := x.pattern.Explain(x.prepare(input)); i == 0 || stop.Offset > best.Offset {
			best = stop
		}
	}
	return best
}

func firstMatch(sources []string, compile func(string) (*extractor, error)) (action, error) {
	if len(sources) == 0 {
		return nil, errors.New("give this step a pattern")
	}
	mismatch := new(Mismatch)
	for i, source := range sources {
		x, err := compile(source)
		if err != nil {
			return nil, config.At(err, "pattern", i)
		}
		mismatch.extractors = append(mismatch.extractors, x)
	}
	return func(e *Event, input []byte) error {
		for {
			for _, x := range mismatch.extractors {
				if text := x.prepare(input); x.find(e, text) {
					return x.surest(e, text).fill(e, text)
				}
			}
			for _, x := range mismatch.extractors {
				if text := x.prepare(input); x.second != nil && x.second.find(e, text) {
					return x.second.fill(e, text)
				}
			}
			// A console often colours what its program's pattern does not.
			if !hasColours(input) {
				return mismatch
			}
			input = withoutColours(input)
		}
	}, nil
}

// extractor is one pattern, and the fields that its groups fill.
type extractor struct {
	pattern  *pattern.Pattern
	captures []capture
	coloured bool
	// replacesMessage says that the step reads the message, and may capture a new one.
	replacesMessage bool
	// second is a layout's other reading, and level the group that tells when it is needed.
	second *extractor
	level  int
}

func (x *extractor) find(e *Event, text []byte) (found bool) {
	e.bounds, found = x.pattern.Find(text, e.bounds)
	return found
}

// surest chooses between a layout's two readings of a text that the first has matched. A level that nobody
// knows may really be a word of the field before it, such as a thread's name, and then the second is right.
func (x *extractor) surest(e *Event, text []byte) *extractor {
	if x.second == nil || x.level == 0 {
		return x
	}
	if start := e.bounds[2*x.level]; start < 0 || layout.IsLevel(text[start:e.bounds[2*x.level+1]]) {
		return x
	}
	if x.second.find(e, text) {
		return x.second
	}
	x.find(e, text) // The failed match has overwritten the bounds.
	return x
}

func (b *builder) extractor(source string, formats []timestamp.Format) (*extractor, error) {
	p, err := pattern.Compile(source)
	if err != nil {
		return nil, err
	}
	return b.extractorOf(p, formats)
}

func (b *builder) extractorOf(p *pattern.Pattern, formats []timestamp.Format) (*extractor, error) {
	x := &extractor{pattern: p}
	for group, name := range p.Names() {
		if name == "" {
			continue
		}
		c, err := b.capture(name, formats)
		if err != nil {
			return nil, err
		}
		c.group = group
		if c.field == document.Message && b.current.input == document.Message {
			x.replacesMessage = true
		}
		x.captures = append(x.captures, c)
	}
	if len(x.captures) == 0 {
		return nil, errors.New("the pattern names no field; name a part of it, as in (?P<user.name>\\w+) or %{WORD:user.name}")
	}
	return x, nil
}

func (x *extractor) fill(e *Event, text []byte) (fault error) {
	for i := range x.captures {
		c := &x.captures[i]
		if start, end := e.bounds[2*c.group], e.bounds[2*c.group+1]; start >= 0 {
			if err := c.fill(e, text[start:end]); fault == nil {
				fault = err
			}
		}
	}
	if x.replacesMessage && e.bounds[1] < len(text) {
		x.keepLaterLines(e, text[e.bounds[1]:])
	}
	return fault
}

// keepLaterLines adds to a captured message the lines that the pattern did not reach, such as a trace.
func (x *extractor) keepLaterLines(e *Event, rest []byte) {
	captured := func(c capture) bool { return c.field == document.Message && e.bounds[2*c.group] >= 0 }
	if at := bytes.IndexByte(rest, '\n'); at >= 0 && slices.ContainsFunc(x.captures, captured) {
		message, _ := e.Value(document.Message)
		e.Set(document.Message, document.Text, e.Keep(append(append(e.Buffer(), message...), rest[at:]...)))
	}
}

func (x *extractor) prepare(text []byte) []byte {
	if x.coloured {
		return withoutColours(text)
	}
	return text
}
