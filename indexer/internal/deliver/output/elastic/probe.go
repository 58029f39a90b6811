package elastic

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/internal/checkup"
)

// Prober makes the checks of `indexer check --connect`.
type Prober struct {
	*cluster
	indices   *Indices
	templates *templates
	replicas  *replicas
}

// Probe asks every node for the templates, which takes the one cluster privilege
// that indexing needs. It then asks one that works what the user may do to the indices, and whether
// it would take our templates and writes. It changes nothing, and leaves the engine with only that node.
func (p *Prober) Probe(ctx context.Context, report *checkup.Report, schema *route.Schema) {
	var working *client.Node
	for _, n := range p.client.Nodes() {
		subject := "Connect to Elasticsearch at " + n.Address
		f := n.Probe(ctx, esapi.IndicesGetIndexTemplateRequest{FilterPath: []string{"*.name"}}, nil)
		switch {
		case f == nil:
			report.Add(subject, nil)
			working = n
		case f.HasType("security_exception"):
			report.Add(subject, errors.New("the user may not manage templates; give it the cluster privilege manage_index_templates"))
			working = n
		default:
			report.Add(subject, f)
		}
	}
	if working == nil {
		report.Unknown("Privileges on the indices", "mend the connections first")
		return
	}
	probePrivileges(ctx, working, report, append(output.Patterns(schema.Prefixes), p.config.StateIndex))
	p.client.KeepOnly(working)
	p.simulateTemplates(ctx, report, schema)
	p.probeIndices(ctx, report, schema)
}

// probePrivileges asks what the user may do to the indices with these names.
func probePrivileges(ctx context.Context, n *client.Node, report *checkup.Report, names []string) {
	var reply struct{ Index map[string]map[string]bool }
	wanted := []string{"manage", "read", "write"}
	question := object{"index": []object{{"names": names, "privileges": wanted}}}
	if f := n.Probe(ctx, client.PlainRequest{Method: http.MethodPost, Path: "/_security/user/_has_privileges", Body: question}, &reply); f != nil {
		report.Unknown("Privileges on the indices", "only Elasticsearch with security on tells them")
		return
	}
	for _, name := range slices.Sorted(maps.Keys(reply.Index)) {
		var err error
		if lacking := slices.DeleteFunc(slices.Clone(wanted), func(p string) bool { return reply.Index[name][p] }); len(lacking) > 0 {
			err = fmt.Errorf("not allowed; give the user's role %s on %s", strings.Join(lacking, ", "), name)
		}
		report.Add("Manage, read and write "+name, err)
	}
}

// simulateTemplates has the engine simulate each template, which it checks as it would a real one.
func (p *Prober) simulateTemplates(ctx context.Context, report *checkup.Report, schema *route.Schema) {
	c, f := p.templates.list(ctx)
	if f != nil {
		report.Unknown("Index templates", f.Error())
		return
	}
	simulate := func(name string, body func() object) {
		f := p.replicas.learningZones(func() *client.Failure {
			return p.client.Do(ctx, esapi.IndicesSimulateTemplateRequest{Name: client.Escape(name), Body: client.JSON(body()), FilterPath: []string{"overlapping"}}, nil)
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
			body := p.templates.indexTemplate(c, prefix, prefix+"*", priority(prefix))
			body["template"], body["composed_of"] = p.templates.componentContent(c, c.fields(prefix, schema)), c.custom()
			return body
		})
	}
	simulate(stateTemplatePrefix+p.config.StateIndex, p.templates.stateTemplate)
}

// probeIndices looks for the existing indices and data streams that events would wait for.
func (p *Prober) probeIndices(ctx context.Context, report *checkup.Report, schema *route.Schema) {
	const subject = "Write to the current indices"
	indices, f := p.indices.list(ctx, append(output.Patterns(schema.Prefixes), p.config.StateIndex))
	if f != nil {
		report.Unknown(subject, f.Error())
		return
	}
	obstacles := map[string]error{}
	for name, in := range indices {
		switch {
		case in.DataStream != "":
			obstacles[in.DataStream] = errors.New("it is a data stream; " + client.DataStreamRemedy)
		case in.refusesWrites():
			obstacles[name] = errors.New("it is closed or has a block, so the indexer would wait; open it, or lift the block")
		case name != in.name && !in.Aliases[name].writes():
			if _, f := p.indices.get(ctx, name); f == noWriteIndex {
				obstacles[name] = errors.New("it is an alias with no write index; " + f.Remedy)
			}
		}
	}
	maps.DeleteFunc(obstacles, func(name string, _ error) bool {
		return name != p.config.StateIndex && !schema.Current(name, time.Now())
	})
	for _, name := range slices.Sorted(maps.Keys(obstacles)) {
		if name == p.config.StateIndex || slices.ContainsFunc(schema.Names, func(p route.NamePattern) bool { return p.Expects(name) }) {
			report.Add("Write to "+name, obstacles[name])
		} else {
			report.For("any event that gets this name").Add("Write to "+name, obstacles[name])
		}
	}
	if len(obstacles) == 0 {
		report.Add(subject, nil)
	}
}
