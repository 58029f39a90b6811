package audit

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/encoding"
)

// maxEventSize is the indexer's default.
const maxEventSize = 1 << 20

// File is one life of one file. A rotated path has several.
type File struct {
	// Host and Path are those that its documents must name.
	Host, Path string
	// Content is the file that holds its bytes, if that is not Path. One named *.gz is unpacked.
	Content string
	Format  Format
	// Growing says that the file may get more lines, whose documents do not count.
	Growing bool
	// Continues says that it took the place of the file listed before it, perhaps in the middle of a line or an event.
	Continues bool
}

// Format says how to read a file. The zero value is UTF-8 with one event a line.
type Format struct {
	// Encoding must end its lines with the byte 0A.
	Encoding encoding.Encoding
	// Start matches the first line of an event.
	Start *regexp.Regexp
	// Parse gives the fields that a pipeline must find. Without it, the message is the whole event.
	Parse func(event string) Parsed
	// ByLine is for a file whose multiline rule changes while it is indexed. Each line then counts as an event, and
	// a document may hold any run of whole lines in which only the first matches Start. It rules out Parse.
	ByLine bool
	// Container is for a container's standard output in the CRI format, whose records wrap lines and pieces of lines.
	Container bool
}

// Parsed is what a pipeline finds in an event. Time also names the month of its index.
type Parsed struct {
	Time                   time.Time
	Message, Level, Logger string
}

// file is a log as its program wrote it: the lives that continue each other, end to end.
type file struct {
	File
	lives  []*life
	events []event
	end    uint64
}

// life is the range of a file that one stream holds. Its documents' offsets count from start.
type life struct {
	file       *file
	name       string
	start, end uint64
}

type event struct {
	offset, hash uint64
	length       uint32
	found        uint8
	cut, altered bool
	// starts is set under ByLine, for a line that must be the first of its document.
	starts bool
}

func (e *event) end() uint64 { return e.offset + uint64(e.length) }

func (f *file) add(raw []byte) {
	if text := f.Format.text(raw); !blank(text) {
		parsed := Parsed{Message: text}
		if f.Format.Parse != nil {
			parsed = f.Format.Parse(text)
		}
		starts := f.Format.ByLine && f.Format.Start != nil && f.Format.Start.MatchString(text)
		f.events = append(f.events, event{offset: f.end, length: uint32(len(raw)), hash: parsed.hash(), starts: starts})
	}
	f.end += uint64(len(raw))
}

func blank(text string) bool { return strings.Trim(text, " \t\n") == "" }

var carriageReturns = regexp.MustCompile(`\r+\n`)

var containerRecord = regexp.MustCompile(`(?m)^\S+ stdout (?:F |P (.*)\n)`)

// unwrap gives the bytes that the program wrote.
func (f Format) unwrap(raw []byte) []byte {
	if !f.Container {
		return raw
	}
	return containerRecord.ReplaceAll(raw, []byte("$1"))
}

func (f Format) text(raw []byte) string {
	raw = f.unwrap(raw)
	if f.Encoding != nil {
		raw, _ = f.Encoding.NewDecoder().Bytes(raw) // it replaces what it cannot decode
	}
	raw = bytes.TrimRight(bytes.TrimPrefix(raw, []byte("\ufeff")), "\r\n")
	if bytes.IndexByte(raw, '\r') >= 0 {
		raw = carriageReturns.ReplaceAll(raw, []byte("\n"))
	}
	return string(raw)
}

// claimed gives the events of which the document has the exact range and content, or none.
func (l *life) claimed(c claim, index string, fields *Fields) []event {
	f, offset := l.file, l.start+c.offset
	count := 1
	if f.Format.ByLine {
		count = len(linesOf(fields.Message))
	}
	events := f.overlapping(offset, c.length+c.carried)
	if offset >= l.end || count == 0 || len(events) < count || events[0].offset != offset || len(f.overlapping(offset, c.length)) > count {
		return nil
	}
	events = events[:count]
	end := events[count-1].end()
	own := min(end, l.end) - offset
	switch {
	case end-offset-own > c.carried:
		return nil
	case f.Format.ByLine && own <= c.length && areLinesOf(events, fields.Message):
		return events
	case !f.Format.ByLine && own == c.length && f.Format.agrees(&events[0], index, fields):
		return events
	}
	return nil
}

func linesOf(message string) []string { return slices.DeleteFunc(strings.Split(message, "\n"), blank) }

// areLinesOf says whether the message is just these lines, which may share a document.
func areLinesOf(lines []event, message string) bool {
	same := func(line event, text string) bool { return line.hash == Parsed{Message: text}.hash() }
	return slices.EqualFunc(lines, linesOf(message), same) && !slices.ContainsFunc(lines[1:], func(line event) bool { return line.starts })
}

func (f Format) agrees(e *event, index string, fields *Fields) bool {
	if f.Parse == nil {
		return e.hash == Parsed{Message: fields.Message}.hash()
	}
	parsed := Parsed{fields.Time, fields.Message, fields.Log.Level, fields.Log.Logger}
	return e.hash == parsed.hash() && fields.Error.Message == "" && strings.HasSuffix(index, fields.Time.UTC().Format("-2006.01"))
}

// hash leaves out replacement characters, since decoders differ in how many stand for a run of bad bytes.
func (p Parsed) hash() uint64 {
	message := strings.ReplaceAll(strings.ToValidUTF8(p.Message, ""), "\ufffd", "")
	return xxhash.Sum64String(p.Level+"\x00"+p.Logger+"\x00"+message) + uint64(p.Time.UnixMilli())
}

// overlapping gives the events that share a byte with the range.
func (f *file) overlapping(offset, length uint64) []event {
	first := sort.Search(len(f.events), func(i int) bool { return f.events[i].end() > offset })
	last := first
	for last < len(f.events) && f.events[last].offset < offset+length {
		last++
	}
	return f.events[first:last]
}

func (f *file) describe(e *event) string {
	l := f.lives[slices.IndexFunc(f.lives, func(l *life) bool { return e.offset < l.end })]
	return fmt.Sprintf("bytes %d-%d of %s:%s", e.offset-l.start, e.end()-l.start, f.Host, l.name)
}
