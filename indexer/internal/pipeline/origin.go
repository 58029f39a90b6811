package pipeline

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// constant is a field that has the same value in every document of a stream.
type constant struct {
	field document.Field
	kind  document.Kind
	value []byte
}

// originFields are the fields that say where a stream's documents come from.
// Most are encoded as JSON once for the stream, instead of once for each document.
type originFields struct {
	encoded  []constant // objects, with their members as ready JSON
	readable []constant // those members of encoded that rules read
	editable []constant // fields from the path, and the labels that rules name and so may change
	pod      podFields
}

// addOrigin takes the catalog of the stream's pipeline, which tells the fields that its rules name.
func (f *originFields) addOrigin(catalog *document.Catalog, id chunk.StreamID, o *chunkpb.Origin) {
	file := f.appendMember(nil, catalog, "log.file.", "path", o.Path)
	file = f.appendMember(file, catalog, "log.file.", "id", id.String())
	f.encoded = []constant{
		{document.Event, document.Object, f.appendMember(nil, catalog, "event.", "dataset", o.Source)},
		{document.Host, document.Object, f.encodeHost(catalog, o)},
		{document.Log, document.Object, slices.Concat([]byte(`"file":{`), file, []byte("}"))},
	}
	if labels := f.encodeLabels(catalog, o.Labels); labels != nil {
		f.encoded = append(f.encoded, constant{document.Labels, document.Object, labels})
	}
	f.addPod(catalog, o.Pod)
}

// appendMember appends a member of a JSON object, and makes it readable if a rule names it.
func (f *originFields) appendMember(members []byte, catalog *document.Catalog, parent, key, value string) []byte {
	f.addReadable(catalog, parent+key, value)
	if len(members) > 0 {
		members = append(members, ',')
	}
	members = append(document.AppendString(members, []byte(key)), ':')
	return document.AppendString(members, []byte(value))
}

func (f *originFields) addReadable(catalog *document.Catalog, name, value string) {
	if field, used := catalog.Used(name); used {
		f.readable = append(f.readable, constant{field, document.Text, []byte(value)})
	}
}

func (f *originFields) encodeHost(catalog *document.Catalog, o *chunkpb.Origin) []byte {
	members := f.appendMember(nil, catalog, "host.", "name", o.Host)
	var ips []string
	for _, text := range o.Ips {
		if ip, err := netip.ParseAddr(text); err == nil {
			ips = append(ips, ip.WithZone("").String())
		}
	}
	if len(ips) == 0 {
		return members
	}
	f.addReadable(catalog, "host.ip", ips[0])
	return append(members, `,"ip":["`+strings.Join(ips, `","`)+`"]`...)
}

func (f *originFields) encodeLabels(catalog *document.Catalog, labels []*chunkpb.Label) (members []byte) {
	for i, l := range labels {
		field, used := catalog.Used("labels." + l.Name)
		switch {
		case i > 0 && l.Name == labels[i-1].Name: // The engines refuse a key that is repeated.
		case used && !strings.Contains(l.Name, "."):
			f.editable = append(f.editable, constant{field, document.Text, []byte(l.Value)})
		default:
			members = f.appendMember(members, catalog, "labels.", l.Name, l.Value)
		}
	}
	return members
}

// setOrigin starts an empty document with its message and the encoded objects.
func (f *originFields) setOrigin(d *document.Document, message []byte) {
	d.Set(document.Timestamp, document.Literal, nil) // Its value comes last, but it is written first.
	d.Set(document.Message, document.Text, message)
	for _, c := range f.encoded {
		d.Set(c.field, c.kind, c.value)
	}
}
