package verify

import (
	"bytes"

	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
)

// opening is the first events of a stream that may begin inside an event, up to one that has a document or is plainly a record.
// Whether such lines begin events depends on what came before them, which only the indexers saw.
type opening struct {
	// doubtful has their offsets.
	doubtful map[uint64]bool
	// end is the offset of the first event that is in no doubt, in the later of a container's stdout and stderr.
	end uint64
}

// openingExplains says whether a suspect may come of grouping the stream's first lines otherwise than the indexers did.
func (t *track) openingExplains(s suspect) bool {
	if t.begun || t.Binding.Format.Starts == nil {
		return false
	}
	if t.opening == nil {
		t.opening = findOpening(t.Binding.Format, t.events)
	}
	if s.kind == missing {
		return t.opening.doubtful[s.offset]
	}
	// The reader has taken the document's lines for the rest of an earlier event.
	return s.unexpected && (t.Start.Dropped(s.offset) || s.offset < t.opening.end && t.Binding.Format.Envelope == nil)
}

func findOpening(format regroup.Format, events []*expected) *opening {
	o := &opening{doubtful: map[uint64]bool{}}
	var decoder regroup.Decoder
	settled := map[string]bool{}
	for _, e := range events {
		writer := decoder.Writer(format, e.Raw)
		event := decoder.Decode(format, &e.Span)
		if event == nil || settled[writer] {
			continue
		}
		first, _, _ := bytes.Cut(event.Text, []byte("\n"))
		if e.found || format.PlainlyBegins(first) || len(o.doubtful) == regroup.MostLines {
			settled[writer] = true
			o.end = max(o.end, e.Offset)
		} else {
			o.doubtful[e.Offset] = true
		}
	}
	return o
}
