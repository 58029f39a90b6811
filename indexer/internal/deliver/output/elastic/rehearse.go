package elastic

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/internal/checkup"
)

// rehearseTemplates has the engine simulate each template, which it checks as it would a real one.
func (o *Engine) rehearseTemplates(ctx context.Context, report *checkup.Report, schema *route.Schema) {
	c, f := o.readCatalogue(ctx)
	if f != nil {
		report.Unknown("Index templates", f.Error())
		return
	}
	simulate := func(name string, body func() object) {
		f := o.fittingZones(func() *fault {
			return o.cluster.ask(ctx, esapi.IndicesSimulateTemplateRequest{Name: escape(name), Body: encode(body()), FilterPath: []string{"overlapping"}}, nil)
		})
		if f == nil {
			report.Add("Install index template "+name, nil)
		} else {
			report.Add("Install index template "+name, f)
		}
	}
	for _, prefix := range schema.Prefixes {
		simulate(templatePrefix+prefix, func() object {
			// A simulation can name only components that exist, so ours is written into the template.
			body := o.indexTemplate(c, prefix, prefix+"*", priority(prefix))
			body["template"], body["composed_of"] = o.componentContent(c, c.fields(prefix, schema.Fields)), c.custom()
			return body
		})
	}
	simulate(stateTemplatePrefix+o.config.StateIndex, o.stateTemplate)
}

// probeIndices looks for the existing indices and data streams that events would wait for.
func (o *Engine) probeIndices(ctx context.Context, report *checkup.Report, schema *route.Schema) {
	const subject = "Write to the current indices"
	indices, f := o.listIndices(ctx, append(output.Patterns(schema.Prefixes), o.config.StateIndex))
	if f != nil {
		report.Unknown(subject, f.Error())
		return
	}
	obstacles := map[string]error{}
	for name, in := range indices {
		switch {
		case in.DataStream != "":
			obstacles[in.DataStream] = errors.New("it is a data stream; " + dataStream.remedy)
		case in.shut():
			obstacles[name] = errors.New("it is closed or has a block, so the indexer would wait; open it, or lift the block")
		case name != in.name && !in.Aliases[name].writes():
			if _, f := o.readIndex(ctx, name); f == noWriteIndex {
				obstacles[name] = errors.New("it is an alias with no write index; " + f.remedy)
			}
		}
	}
	maps.DeleteFunc(obstacles, func(name string, _ error) bool {
		return name != o.config.StateIndex && !schema.Current(name, time.Now())
	})
	for _, name := range slices.Sorted(maps.Keys(obstacles)) {
		if name == o.config.StateIndex || slices.ContainsFunc(schema.Names, func(p route.NamePattern) bool { return p.Expects(name) }) {
			report.Add("Write to "+name, obstacles[name])
		} else {
			report.For("any event that gets this name").Add("Write to "+name, obstacles[name])
		}
	}
	if len(obstacles) == 0 {
		report.Add(subject, nil)
	}
}
