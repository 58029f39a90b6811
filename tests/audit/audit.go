// Package audit holds documents to the files they came from, and counts the
// events that are lost, doubled or split. It shares no code with the indexer.
//
// A document claims a range of a file: it starts at log.offset, and its
// version is twice its length. Each event must be claimed by exactly one
// document, which must also carry its text and fields. An event that a rotation
// cuts belongs to the file in which it starts, and the upper bits of its version
// count what later files have added.
package audit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Document is what the audit reads of a stored document.
type Document struct {
	Index   string          `json:"_index"`
	ID      string          `json:"_id"`
	Version uint64          `json:"_version"`
	Source  json.RawMessage `json:"_source"`
}

// Fields are the parts of a document that every pipeline writes.
type Fields struct {
	Time    time.Time `json:"@timestamp"`
	Message string
	Host    struct{ Name string }
	Event   struct {
		Dataset string
		Created time.Time
	}
	Error  struct{ Message string }
	Labels map[string]string
	Log    struct {
		Offset        uint64
		Level, Logger string
		File          struct{ Path, ID string }
	}
}

// Decode reads the common fields of the source.
func (d Document) Decode() (Fields, error) {
	var fields Fields
	err := json.Unmarshal(d.Source, &fields)
	return fields, err
}

// Result counts the events of the files, except where it says documents.
type Result struct {
	Events, Documents int
	// Lost events are in no document.
	Lost int
	// Doubled counts the documents beyond an event's first.
	Doubled int
	// Split events are in a document that starts or ends in the wrong place.
	Split int
	// Altered events have a document with the wrong text, fields or month.
	Altered int
	// Foreign documents belong to no file.
	Foreign int
	// Examples describes the first few faults of each kind.
	Examples []string
}

// Clean says whether each event is in exactly one document, and nothing else is there.
func (r Result) Clean() bool { return r.Lost+r.Doubled+r.Split+r.Altered+r.Foreign == 0 }

func (r Result) String() string {
	counts := fmt.Sprintf("%d events, %d documents: %d lost, %d doubled, %d split, %d altered, %d foreign",
		r.Events, r.Documents, r.Lost, r.Doubled, r.Split, r.Altered, r.Foreign)
	return strings.Join(append([]string{counts}, r.Examples...), "\n  ")
}

func (r *Result) fault(count *int, format string, args ...any) {
	*count++
	if *count <= 4 {
		r.Examples = append(r.Examples, fmt.Sprintf(format, args...))
	}
}

// Audit remembers 24 bytes of each event, and no text.
type Audit struct {
	files []*file
	lives map[origin][]*life
}

type origin struct{ host, path string }

// New reads the files as they are now.
func New(files ...File) (*Audit, error) {
	a := &Audit{lives: map[origin][]*life{}}
	for len(files) > 0 {
		count := 1
		for count < len(files) && files[count].Continues {
			count++
		}
		f, err := readLives(files[:count])
		if err != nil {
			return nil, err
		}
		key := origin{f.Host, f.Path}
		a.lives[key] = append(a.lives[key], f.lives...)
		a.files = append(a.files, f)
		files = files[count:]
	}
	return a, nil
}

// Events counts the events of all files.
func (a *Audit) Events() (count int) {
	for _, f := range a.files {
		count += len(f.events)
	}
	return count
}

// carriedUnit is what a byte of a later life adds to a document's version.
const carriedUnit = 1 << 28

// claim is the range that a document says it holds.
type claim struct {
	origin         origin
	stream, about  string
	offset, length uint64
	// carried is at least as much as the document holds of later lives, beyond its length.
	carried uint64
	// file is set once the claim is located, and offset then counts from the start of that.
	file *file
}

// Check holds all the documents there are to the files. It may be called again.
func (a *Audit) Check(documents func(yield func(Document) bool)) Result {
	result := Result{Events: a.Events()}
	a.each(func(_ *file, e *event) { e.found, e.cut, e.altered = 0, false, false })
	streams := map[string]*life{}
	var strays []claim
	for d := range documents {
		result.Documents++
		fields, err := d.Decode()
		c := claim{origin: origin{fields.Host.Name, fields.Log.File.Path}, stream: fields.Log.File.ID, offset: fields.Log.Offset}
		c.length = d.Version % carriedUnit / 2
		c.carried = d.Version / carriedUnit
		if l, events := a.match(c, d.Index, &fields); events != nil && err == nil {
			streams[c.stream] = l
			for i := range events {
				events[i].found = min(events[i].found, 254) + 1
			}
			continue
		}
		c.about = d.ID
		if len(strays) < 1000 {
			c.about = fmt.Sprintf("%s/%s version %d: %.500s", d.Index, d.ID, d.Version, d.Source)
		}
		strays = append(strays, c)
	}
	for i := range strays {
		a.locate(&strays[i], streams)
	}
	result.place(strays)
	a.each(func(f *file, e *event) { result.count(f, e) })
	return result
}

// match finds the events that the document is. Of equal ones in several lives of a path, it takes the least found.
func (a *Audit) match(c claim, index string, fields *Fields) (bestLife *life, best []event) {
	for _, l := range a.lives[c.origin] {
		found := l.claimed(c, index, fields)
		if len(found) > 0 && (best == nil || found[0].found < best[0].found) {
			bestLife, best = l, found
		}
	}
	return bestLife, best
}

// locate finds a stray document's file by the sound documents of its stream. If there are none, it takes
// the path's only life, or one that ends where the document does, as a piece that a rotation cut off would.
func (a *Audit) locate(c *claim, streams map[string]*life) {
	l, lives := streams[c.stream], a.lives[c.origin]
	if l == nil {
		i := slices.IndexFunc(lives, func(l *life) bool { return len(lives) == 1 || l.start+c.offset+c.length == l.end })
		if i < 0 {
			return
		}
		l = lives[i]
	}
	c.file = l.file
	c.offset += l.start
}

// place marks the events that stray documents touch.
func (r *Result) place(strays []claim) {
	slices.SortFunc(strays, func(x, y claim) int { return cmp.Compare(x.offset, y.offset) })
	partsEnd := map[*event]uint64{}
	for _, c := range strays {
		f := c.file
		if f != nil && f.Growing && c.offset >= f.end {
			r.Documents--
			continue
		}
		var touched []event
		if f != nil {
			touched = f.overlapping(c.offset, c.length+c.carried)
		}
		if len(touched) == 0 {
			r.fault(&r.Foreign, "foreign: %s", c.about)
			continue
		}
		switch e := &touched[0]; {
		case e.offset == c.offset && uint64(e.length) == c.length+c.carried:
			e.altered = true
			r.fault(&r.Altered, "altered: %s", c.about)
		case e.length > maxEventSize && len(touched) == 1 && c.offset == cmp.Or(partsEnd[e], e.offset):
			// An event past the size limit is stored as parts, which must tile it.
			partsEnd[e] = c.offset + c.length
			if partsEnd[e] == e.end() {
				e.found++
			}
		default:
			for i := range touched {
				if !touched[i].cut {
					touched[i].cut = true
					r.fault(&r.Split, "split: %s, by %s", f.describe(&touched[i]), c.about)
				}
			}
		}
	}
}

func (r *Result) count(f *file, e *event) {
	if e.found == 0 && !e.cut && !e.altered {
		r.fault(&r.Lost, "lost: %s", f.describe(e))
	}
	for range int(e.found) - 1 {
		r.fault(&r.Doubled, "doubled: %s", f.describe(e))
	}
}

func (a *Audit) each(visit func(*file, *event)) {
	for _, f := range a.files {
		for i := range f.events {
			visit(f, &f.events[i])
		}
	}
}
