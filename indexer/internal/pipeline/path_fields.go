package pipeline

import (
	"errors"
	"slices"
	"sync"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/internal/format/containerlog"
)

// pathFields fills fields from the named groups of a pattern on a file's path.
type pathFields struct {
	pattern *pattern.Pattern
	fields  []document.Field // by group; Root for one with no name
}

func compilePathFields(source string, fields *step.Fields) (*pathFields, error) {
	if source == "" {
		return nil, nil
	}
	p, err := pattern.Compile(source)
	if err != nil {
		return nil, err
	}
	if slices.Max(p.Names()) == "" {
		return nil, errors.New(`the pattern names no field; name a part of it, as in (?P<tag>[^/]+)\.log$`)
	}
	return newPathFields(p, fields, "keyword")
}

func newPathFields(p *pattern.Pattern, fields *step.Fields, kind string) (_ *pathFields, err error) {
	compiled := &pathFields{pattern: p, fields: make([]document.Field, len(p.Names()))}
	for group, name := range p.Names() {
		if name != "" && err == nil {
			compiled.fields[group], err = fields.Write(name, kind)
		}
	}
	return compiled, err
}

func (p *pathFields) constants(path []byte) (found []constant) {
	if p == nil {
		return nil
	}
	bounds, matched := p.pattern.Find(path, nil)
	for group, field := range p.fields {
		if start, end := bounds[2*group], bounds[2*group+1]; matched && field != document.Root && start < end {
			found = append(found, constant{field, document.Text, path[start:end]})
		}
	}
	return found
}

var containerPaths = sync.OnceValue(func() *pattern.Pattern { return pattern.MustCompile(containerlog.Pattern) })

// container says which streams are container logs.
type container struct {
	always bool // If false, only the streams with a container's path are.
	paths  *pathFields
	stream document.Field
	attrs  document.Field
}

func compileContainer(setting *bool, fields *step.Fields) *container {
	fields.Offer(podFieldNames...)
	if setting != nil && !*setting {
		return nil
	}
	c := &container{always: setting != nil}
	// The names are valid, so this cannot fail. They get no type, since other logs may use them for other things.
	c.paths, _ = newPathFields(containerPaths(), fields, "")
	c.stream, _ = fields.Write("log.iostream", "")
	c.attrs, _ = fields.Write("log.attrs", "")
	return c
}
