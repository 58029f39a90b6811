package verify

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// stored is what a document says of itself.
type stored struct {
	source  []byte
	Message string
	Error   struct{ Message string }
	Misfit  map[string]json.RawMessage
	Host    struct{ Name string }
	Event   struct {
		Dataset string
		Created time.Time
	}
	Log struct {
		File   struct{ ID, Path string }
		Offset uint64
		Part   int
	}
}

func decodeStored(source []byte) *stored {
	s := &stored{source: source}
	_ = json.Unmarshal(source, s) // Another program's document may have any shape.
	return s
}

// stream gives the zero id for a document that names none.
func (s *stored) stream() (stream chunk.StreamID) {
	if id, err := chunk.IDEncoding.DecodeString(s.Log.File.ID); err == nil && len(id) == len(stream) {
		stream = chunk.StreamID(id)
	}
	return stream
}

func (s *stored) extra(d *output.Document, ours bool) finding {
	detail := "no event in Kafka begins there"
	if !ours {
		detail = "no indexer gives such an id"
	}
	return finding{extra, inspect.File{Source: s.Event.Dataset, Host: s.Host.Name, Path: s.Log.File.Path}, s.Log.Offset, d.Index, d.ID, detail}
}

// differences names the fields in which the document differs from the renderer's. A misfit, which its index took only with keys demoted or as raw text, has none.
func (s *stored) differences(renderer *pipeline.Renderer) []string {
	want := renderer.AppendDocument(nil)
	fields := differingFields(s.source, want)
	if len(fields) > 0 && s.Misfit != nil {
		fields = differingFields(s.source, document.AppendDemoted(nil, want, slices.Collect(maps.Keys(s.Misfit)), s.Error.Message))
	}
	if reason := s.Error.Message; len(fields) > 0 && reason != "" {
		// A misfit's message is its event's text if an indexer wrote it, and its whole document if it was copied between indices.
		if len(differingFields(s.source, renderer.AppendMisfit(nil, reason))) == 0 || s.Message == string(want) {
			return nil
		}
	}
	return fields
}

func differingFields(a, b []byte) []string {
	fields := appendDiffering(nil, "", document.Decode(a), document.Decode(b))
	slices.Sort(fields)
	return fields
}

func appendDiffering(fields []string, parent string, a, b map[string]any) []string {
	for name, value := range a {
		inner, nested := value.(map[string]any)
		if other, both := b[name].(map[string]any); nested && both {
			fields = appendDiffering(fields, parent+name+".", inner, other)
		} else if !reflect.DeepEqual(value, b[name]) {
			fields = append(fields, parent+name)
		}
	}
	for name := range b {
		if _, has := a[name]; !has {
			fields = append(fields, parent+name)
		}
	}
	return fields
}
