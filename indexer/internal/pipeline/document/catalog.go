// Package document holds one event's fields and writes them as JSON that a
// search engine accepts, without allocating.
package document

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Field is a place in a document. Those of a Catalog are the same in every event.
type Field int32

// The fields that every catalog has.
const (
	Root Field = iota
	Timestamp
	Message
	Event
	EventCreated
	EventDataset
	Host
	HostName
	HostIP
	Labels
	Log
	LogFile
	LogFilePath
	LogFileID
	LogOffset
	LogPart
	LogLevel
	LogLogger
	Error
	ErrorMessage
	EventKind
	ErrorPipeline
	ErrorStep
	// nowhere takes the log content that a full document has no room for, and stays empty.
	nowhere
	baseFields
)

// role limits what rules and log content may put in a field.
type role uint8

const (
	free   role = iota
	object      // always an object
	scalar      // always one value
	closed      // an object that only rules may add to
	sealed      // the indexer's alone
)

var base = [baseFields]entry{
	Root: {role: object}, Timestamp: {name: "@timestamp", role: sealed}, Message: {name: "message", role: scalar},
	Event: {name: "event", role: object}, EventCreated: {name: "event.created", role: sealed}, EventDataset: {name: "event.dataset", role: sealed},
	Host: {name: "host", role: object}, HostName: {name: "host.name", role: sealed}, HostIP: {name: "host.ip", role: sealed},
	Labels: {name: "labels", role: closed}, Log: {name: "log", role: object}, LogFile: {name: "log.file", role: sealed},
	LogFilePath: {name: "log.file.path", role: sealed}, LogFileID: {name: "log.file.id", role: sealed},
	LogOffset: {name: "log.offset", role: sealed}, LogPart: {name: "log.part", role: sealed},
	LogLevel: {name: "log.level", role: scalar}, LogLogger: {name: "log.logger", role: scalar},
	Error: {name: "error", role: object}, ErrorMessage: {name: "error.message", role: scalar},
	EventKind: {name: "event.kind", role: scalar}, ErrorPipeline: {name: "error.pipeline", role: scalar}, ErrorStep: {name: "error.step", role: scalar},
}

type entry struct {
	name      string
	key       []byte
	opening   string // the quoted key and its colon
	parent    Field
	children  []Field
	childKeys keySet
	depth     int
	role      role
	used      bool
}

// Catalog numbers the fields that one pipeline's rules name, so that using one
// needs no look-up. It must not change once documents use it.
type Catalog struct {
	entries []entry
	byName  map[string]Field
	// keys are the parts of every name, without the underscores that a clash adds to a key.
	keys map[string]bool
	// Needs, if set, picks further keys of log content that a step acts on.
	Needs func(key []byte) bool
}

// NewCatalog gives a catalog of the base fields.
func NewCatalog() *Catalog {
	c := &Catalog{entries: []entry{base[Root]}, byName: map[string]Field{"": Root}, keys: map[string]bool{}}
	for _, e := range base[Root+1 : nowhere] {
		f := c.intern(e.name)
		c.entries[f].role = e.role
	}
	c.entries = append(c.entries, entry{depth: MaxDepth})
	return c
}

func (c *Catalog) intern(name string) Field {
	if f, ok := c.byName[name]; ok {
		return f
	}
	dot := strings.LastIndexByte(name, '.')
	parent, key := c.intern(name[:max(dot, 0)]), []byte(name[dot+1:])
	f := Field(len(c.entries))
	c.entries = append(c.entries, entry{
		name: name, key: key, opening: string(AppendString(nil, key)) + ":", parent: parent, depth: c.entries[parent].depth + 1,
	})
	c.entries[parent].children = append(c.entries[parent].children, f)
	c.entries[parent].childKeys |= keySetOf(key)
	c.byName[name] = f
	c.keys[strings.TrimRight(string(key), "_")] = true
	return f
}

// Clone gives a catalog in which each field has the same number, and to which more can be added.
func (c *Catalog) Clone() *Catalog {
	clone := &Catalog{entries: slices.Clone(c.entries), byName: maps.Clone(c.byName), keys: maps.Clone(c.keys), Needs: c.Needs}
	for i := range clone.entries {
		clone.entries[i].children = slices.Clip(clone.entries[i].children)
	}
	return clone
}

// Add gives a field that the indexer itself fills. The name must be valid.
func (c *Catalog) Add(name string) Field { return c.intern(name) }

const maxNamedDepth = 8

// Readable gives the field with a dotted name.
func (c *Catalog) Readable(name string) (Field, error) {
	f, err := c.field(name)
	if slices.Contains([]Field{Timestamp, EventCreated, LogOffset, LogPart}, f) {
		return 0, fmt.Errorf("%s is filled in last, so rules cannot read it; an index name takes the time as {yyyy.MM}", name)
	}
	return f, err
}

// Writable is Readable for a field that a rule changes.
func (c *Catalog) Writable(name string) (Field, error) {
	f, err := c.field(name)
	if err != nil {
		return 0, err
	}
	if f == Timestamp {
		return 0, fmt.Errorf("%s takes a parsed time; use the timestamp step", name)
	}
	for at := f; at != Root; at = c.entries[at].parent {
		e := &c.entries[at]
		switch {
		case e.role == sealed || (e.parent == Root && isMetadata(e.key)):
			return 0, fmt.Errorf("%s says where a document comes from, and rules cannot change it; choose another name", e.name)
		case at == f && (e.role == object || e.role == closed):
			return 0, fmt.Errorf("%s is an object in every document; choose another name, or one inside it such as %[1]s.text", name)
		case at != f && (e.role == scalar || e.parent == Labels):
			return 0, fmt.Errorf("%s holds one value, so it has no %s; choose another name", e.name, name)
		}
	}
	return f, nil
}

func (c *Catalog) field(name string) (Field, error) {
	keys := strings.Split(name, ".")
	if len(keys) > maxNamedDepth || slices.ContainsFunc(keys, func(key string) bool { return string(cleanKey([]byte(key))) != key }) {
		return 0, fmt.Errorf("%q is not a field name; write up to %d names with dots between them, as in http.response.status_code", name, maxNamedDepth)
	}
	f := c.intern(name)
	c.entries[f].used = true
	return f, nil
}

// Used gives the field with this name, if a rule names it.
func (c *Catalog) Used(name string) (Field, bool) {
	f := c.byName[name]
	return f, c.entries[f].used
}

// Name is the field's dotted name.
func (c *Catalog) Name(f Field) string { return c.entries[f].name }

// Parent is the object that holds the field.
func (c *Catalog) Parent(f Field) Field { return c.entries[f].parent }

// IsBase says whether every catalog has the field.
func (f Field) IsBase() bool { return f < baseFields }

// metadata are the keys that Elasticsearch and OpenSearch keep for themselves.
var metadata = strings.Fields(`_id _index _source _type _routing _version _seq_no _primary_term _field_names _ignored
	_ignored_source _doc_count _tier _nested_path _feature _data_stream_timestamp _tsid _ts_routing_hash _size _index_mode
	_inference_fields _recovery_source _uid _parent _all _meta`)

func isMetadata(key []byte) bool { return key[0] == '_' && slices.Contains(metadata, string(key)) }

// mayUse says whether a rule may act on a field with this key. It ignores the field's parent,
// since one rule may move an object before another reads from it.
func (c *Catalog) mayUse(key []byte) bool {
	return c.keys[string(bytes.TrimRight(key, "_"))] || (c.Needs != nil && c.Needs(key))
}
