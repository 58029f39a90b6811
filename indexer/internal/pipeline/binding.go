package pipeline

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// Binding is a pipeline with what one stream's documents have in common. It does not change.
type Binding struct {
	*pipeline
	number int
	file   *route.File
	rules  regroup.Rules
	zone   *time.Location
	origin []constant // objects, with their members as ready JSON
	named  []constant // from the path, and the labels that rules name
	lent   []constant // the members of origin that rules read
}

type constant struct {
	field document.Field
	kind  document.Kind
	value []byte
}

// Bind picks the first pipeline that matches the stream.
func (s *Set) Bind(id chunk.StreamID, o *chunkpb.Origin) (*Binding, error) {
	at := slices.IndexFunc(s.pipelines, func(p *pipeline) bool { return p.match.matches(o) })
	p, path := s.pipelines[at], []byte(o.Path)
	b := &Binding{pipeline: p, file: &route.File{Stream: id.String(), Host: o.Host, Path: o.Path}, rules: p.rules, zone: timestamp.Zone(o.Timezone)}
	if at < s.configured {
		b.number = at + 1
	}
	if p.container != nil {
		b.named = p.container.paths.constants(path)
		b.rules.Container = p.container.always || len(b.named) > 0
	}
	b.named = append(b.named, p.paths.constants(path)...)
	if p.correlator != nil {
		b.rules.Correlation = p.correlator.bind(b)
	}
	b.rules.Keeps = func(first *regroup.Event) bool { return NewParser().keeps(b, first) }
	file := b.member(b.member(nil, "log.file.", "path", o.Path), "log.file.", "id", id.String())
	b.origin = []constant{
		{document.Event, document.Object, b.member(nil, "event.", "dataset", o.Source)},
		{document.Host, document.Object, b.host(o)},
		{document.Log, document.Object, slices.Concat([]byte(`"file":{`), file, []byte("}"))},
	}
	if labels := b.labels(o.Labels); labels != nil {
		b.origin = append(b.origin, constant{document.Labels, document.Object, labels})
	}
	return b, nil
}

// member appends a member of a JSON object, and lends it to the rules that read it.
func (b *Binding) member(members []byte, parent, key, value string) []byte {
	b.lend(parent+key, value)
	if len(members) > 0 {
		members = append(members, ',')
	}
	return document.AppendString(append(document.AppendString(members, []byte(key)), ':'), []byte(value))
}

func (b *Binding) lend(name, value string) {
	if field, used := b.fields.Used(name); used {
		b.lent = append(b.lent, constant{field, document.Text, []byte(value)})
	}
}

func (b *Binding) host(o *chunkpb.Origin) []byte {
	members := b.member(nil, "host.", "name", o.Host)
	var ips []string
	for _, text := range o.Ips {
		if ip, err := netip.ParseAddr(text); err == nil {
			ips = append(ips, ip.WithZone("").String())
		}
	}
	if len(ips) == 0 {
		return members
	}
	b.lend("host.ip", ips[0])
	return append(members, `,"ip":["`+strings.Join(ips, `","`)+`"]`...)
}

func (b *Binding) labels(labels []*chunkpb.Label) (members []byte) {
	for i, l := range labels {
		switch field, used := b.fields.Used("labels." + l.Name); {
		case i > 0 && l.Name == labels[i-1].Name:
		case used && !strings.Contains(l.Name, "."): // a step may change it
			b.named = append(b.named, constant{field, document.Text, []byte(l.Value)})
		default:
			members = b.member(members, "labels.", l.Name, l.Value)
		}
	}
	return members
}

// Rules say how the stream's lines regroup.
func (b *Binding) Rules() *regroup.Rules { return &b.rules }

// Number is the pipeline's place in the config, from 1, or 0 if none matched.
func (b *Binding) Number() int { return b.number }

// begin makes e the document of text before any step.
func (b *Binding) begin(e *step.Event, text []byte, readTime time.Time) {
	e.Reset(b.fields.Catalog)
	e.Text, e.Time, e.ReadTime, e.Zone = text, readTime, readTime, b.zone
	e.Set(document.Timestamp, document.Literal, nil) // holds the first place
	e.Set(document.Message, document.Text, text)
	for _, c := range b.origin {
		e.Set(c.field, c.kind, c.value)
	}
	for _, c := range b.named {
		e.Set(c.field, c.kind, c.value)
	}
	for _, c := range b.lent {
		e.Lend(c.field, c.value)
	}
}
