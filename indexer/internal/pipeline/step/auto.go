package step

import (
	"bytes"
	"cmp"
	"errors"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/recognise"
)

// Auto reads the time and the level of a log whose format it was not told. It only adds fields, and never fails.
type Auto struct{}

// autoContent is the flattened field for the keys of JSON and logfmt records. Being one field, it takes any keys and any types.
const autoContent = "log.fields"

// auto is a compiled Auto.
type auto struct {
	content document.Field
	presets map[string]*borrowedPreset
	// onlyTimeAndLevel keeps the text out of further fields, where later steps would not clean it as they do the message.
	onlyTimeAndLevel bool
}

func (*Auto) compile(b *builder) (action, error) {
	if err := b.recognises(); err != nil {
		return nil, err
	}
	a := &auto{presets: map[string]*borrowedPreset{}}
	var err error
	a.content, err = b.open(autoContent)
	b.Types[autoContent] = "object"
	b.touch("log.level")
	b.touch("log.logger")
	b.Needs = isUsualKey
	for _, name := range recognise.Presets() {
		if spec := presets[name]; spec != nil && err == nil {
			a.presets[name], err = b.borrow(spec)
		}
	}
	b.autos = append(b.autos, a)
	return a.run, errors.Join(err, b.setsTime())
}

func (a *auto) run(e *Event, message []byte) error {
	text := message
	if recognise.HasColours(text) {
		text = e.Keep(recognise.AppendWithoutColours(e.Buffer(), text))
	}
	// A time that differs from the read time is a container runtime's, and a record has one too. With no zone to
	// go by, only a time that names its own can be read, and so take the place of that.
	zone := e.Zone
	if e.Unwrapped || !e.Time.Equal(e.ReadTime) {
		e.Zone = nil
	}
	var header recognise.Header
	header.ReadEvent(text)
	switch header.Kind {
	case recognise.JSON:
		a.readContent(e, (*Event).readJSON, firstLine(text))
	case recognise.Logfmt:
		a.readContent(e, (*Event).readLogfmt, text)
	case recognise.Plain, recognise.Text, recognise.Crash, recognise.Access:
	}
	a.readHeader(e, &header, text)
	e.Zone = zone
	return nil
}

func firstLine(text []byte) []byte {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	return line
}

func (a *auto) readHeader(e *Event, header *recognise.Header, text []byte) {
	before := e.Time
	e.setLevel(header.Level)
	if header.Preset != "" {
		a.presets[header.Preset].run(e, text, a.onlyTimeAndLevel)
	}
	switch {
	case header.Stamp.Certainty == recognise.Doubtful:
		e.Time = before
	case e.Time.Equal(before):
		e.setStamp(&header.Stamp)
	}
}

// setStamp leaves the time as it is unless the stamp can be trusted.
func (e *Event) setStamp(stamp *recognise.Stamp) {
	if stamp.Certainty <= recognise.Doubtful || stamp.MayEndInYear(e.ReadTime) {
		return
	}
	if e.Zone == nil && !stamp.Zoned() { // As in most lines of containers. Parsing it would only fail.
		return
	}
	before := e.Time
	standard, formats := stamp.Standard(e.Buffer())
	_ = e.parseTime(formats, e.Keep(standard), e.Zone) // A date that cannot be, or a zone with two meanings, leaves the time as it is.
	if age := e.ReadTime.Sub(e.Time); stamp.Certainty == recognise.IfRecent && (age < -clockSlack || age > stamp.MaxAge()) {
		e.Time = before
	}
}

// clockSlack is how far a line's time may lie after its read time, which the agent corrects only if its clock is further off.
const clockSlack = 2 * time.Second

// levelsByLetter spell out a level of one letter, which nobody would search for.
var levelsByLetter = map[byte][]byte{
	'T': []byte("TRACE"), 'V': []byte("VERBOSE"), 'D': []byte("DEBUG"), 'I': []byte("INFO"), 'W': []byte("WARN"), 'E': []byte("ERROR"), 'F': []byte("FATAL"),
}

// setLevel does nothing for nil.
func (e *Event) setLevel(level []byte) {
	if len(level) == 1 || (len(level) == 2 && level[0] == 'D') { // MongoDB has D1 to D5.
		level = levelsByLetter[level[0]]
	}
	e.setText(document.LogLevel, level)
}

// readContent takes the time, the level and the logger from their usual keys, and leaves those in place.
func (a *auto) readContent(e *Event, read contentReader, text []byte) {
	e.usual = usualKeys{root: a.content}
	if read(e, a.content, text) != nil {
		e.Remove(a.content)
		return
	}
	e.guessTime()
	e.setLevel(e.usualLevel())
	if a.onlyTimeAndLevel {
		e.Remove(a.content)
	} else if logger, found := e.Value(e.usual.keys[loggerKey]); found {
		e.Set(document.LogLogger, document.Text, logger)
	}
}

// maxSecondsAge bounds whole seconds under the key "time", where a duration in nanoseconds looks the same.
const maxSecondsAge = 10 * 365 * 24 * time.Hour

// guessTime is parseUsualTime for a log of unknown format. It knows more keys and forms, and never fails.
func (e *Event) guessTime() {
	key := cmp.Or(e.usual.time(), e.usual.keys[rareTime])
	text, _ := e.Value(key)
	before := e.Time
	if e.parseTimeKey(key) != nil {
		stamp := recognise.ReadStamp(text)
		e.setStamp(&stamp)
		return
	}
	if age := e.ReadTime.Sub(e.Time); age > maxSecondsAge || age < -24*time.Hour {
		if _, isWhole := document.Integer(text); isWhole && len(text) <= len("1796112000") && string(e.usual.timeKey) == "time" {
			e.Time = before
		}
	}
}

// numberedLevels are those of pino and Bunyan.
var numberedLevels = map[string][]byte{
	"10": []byte("trace"), "20": []byte("debug"), "30": []byte("info"), "40": []byte("warn"), "50": []byte("error"), "60": []byte("fatal"),
}

// usualLevel gives nil for a value that is no level, since such a key may mean anything in a log of unknown format.
func (e *Event) usualLevel() []byte {
	level, _ := e.Value(cmp.Or(e.usual.level(), e.usual.keys[rareLevel]))
	if recognise.SeverityOf(level) != recognise.Unknown {
		return level
	}
	// Python's numbers stand for other levels, but its records have no key called time.
	if string(e.usual.timeKey) == "time" {
		return numberedLevels[string(level)]
	}
	return nil
}
