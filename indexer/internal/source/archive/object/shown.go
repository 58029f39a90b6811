package object

import (
	"bytes"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// shownStreams bounds the streams that a shown remembers.
const shownStreams = 1 << 14

// shown has, for each stream, the last run of its bytes that an object's text has. It lets the text
// leave out what an agent has sent again, so that zstdcat prints no line twice.
type shown map[chunk.StreamID]run

type run struct{ from, end int64 }

// cut says how one record's data is shared between the facts and the text.
type cut struct {
	// hidden is how many of its first bytes stay out of the text.
	hidden int
	// pad says that the text needs a newline after it, or another line would seem to go on with its last.
	pad bool
}

// cuts gives a cut for each of a stream's records in a window.
func (all shown) cuts(s *stream) []cut {
	cuts := make([]cut, len(s.records))
	// An unterminated line is shown only if the window does not have it again.
	for i, reach := len(s.records)-1, int64(-1); i >= 0; i-- {
		r := &s.records[i]
		if r.shape.opaque || r.shape.partial && r.end() <= reach {
			cuts[i].hidden = len(r.data)
		} else if len(r.data) > 0 {
			reach = max(reach, r.end())
		}
	}
	last, open := all[s.id], (*cut)(nil)
	for i := range s.records {
		r, c := &s.records[i], &cuts[i]
		if c.hidden == len(r.data) {
			continue
		}
		follows := last.from <= r.place && r.place <= last.end
		if !follows {
			last = run{r.place, r.place}
		}
		c.hidden = int(min(last.end, r.end()) - r.place)
		if c.hidden == len(r.data) {
			continue
		}
		if follows && open != nil {
			open.pad = false // This goes on with a line that was longer than a chunk.
		}
		c.pad = !endsLine(r.data)
		open = nil
		if !r.shape.partial {
			last.end = r.end()
			open = c
		}
	}
	if len(all) >= shownStreams {
		clear(all)
	}
	all[s.id] = last
	return cuts
}

func (h *held) end() int64 { return h.place + int64(len(h.data)) }

// endsLine also knows the newline of UTF-16.
func endsLine(data []byte) bool {
	return bytes.HasSuffix(data, newline) || bytes.HasSuffix(data, []byte("\n\x00"))
}
