package regroup

import (
	"slices"

	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// A reader that has not seen what came before a chunk can only judge from its lines where a fragment ends.

// firstEvent finds where an event surely begins in data, which starts at a line in the middle
// of a plain file. atEnd says that the line before data is known to have ended a document.
func firstEvent(format Format, data []byte, atEnd bool) (offset int, found bool) {
	var decoder, aside Decoder
	var previous []byte
	ended := format.Starts == nil && (format.Ends == nil || atEnd)
	for !ended {
		n := format.Charset.FirstLineEnd(data[offset:])
		if n == 0 {
			return 0, false
		}
		line := data[offset : offset+n]
		text := decoder.text(format, line)
		if format.Starts != nil && format.Starts(text, func() []byte { return aside.text(format, previous) }, nil) {
			break
		}
		ended = format.Ends != nil && format.Ends(text)
		previous = line
		offset += n
	}
	return offset, true
}

// restOfMessage measures the lines at the start of data that seem to begin events only because the event before them
// is not known. Some rules add plain lines to a record. The file's next record stands in for the one that was not read:
// the lines are a fragment as far as it would have taken them.
func restOfMessage(format Format, data []byte) (length int) {
	if format.Starts == nil {
		return 0
	}
	var texts [][]byte
	var ends []int
	for offset := 0; len(texts) < MostLines; {
		n := format.Charset.FirstLineEnd(data[offset:])
		if n == 0 {
			break
		}
		texts = append(texts, new(Decoder).text(format, data[offset:offset+n]))
		offset += n
		ends = append(ends, offset)
	}
	record := slices.IndexFunc(texts, func(text []byte) bool { return takesAsMessage(format, text, texts[0]) })
	var previous []byte
	for i := range max(record, 0) {
		if format.Starts(texts[i], constant(previous), func() ([]byte, int) { return texts[record], i + 1 }) {
			break
		}
		previous, length = texts[i], ends[i]
	}
	return length
}

// takesAsMessage says whether record is one that begins an event, and that takes the line wherever in its message that stands.
// So it is asked after an indented line, which ends the message of a bare exception.
func takesAsMessage(format Format, record, line []byte) bool {
	open := func() ([]byte, int) { return record, 1 }
	indented := constant([]byte(" "))
	return format.Starts(line, indented, nil) && !format.Starts(line, indented, open) && format.Starts(record, indented, open)
}

// mayEndSecret says whether a file's first line may be the rest of one that the rules redact. Half a secret matches no pattern.
func mayEndSecret(format Format, c *chunkpb.Chunk) bool {
	if _, named := format.Predecessor(c); !named || !format.HoldPartial || !format.Adjacent() {
		return false
	}
	line := format.firstLine(c)
	return line == nil || !format.PlainlyBegins(new(Decoder).text(format, line))
}

// PlainlyBegins says whether a decoded line is a record by its looks, and so begins an event whatever came before it.
func (f Format) PlainlyBegins(line []byte) bool {
	if f.Envelope != nil {
		continues := func(previous string) bool { return !f.Starts(line, constant([]byte(previous)), nil) }
		return f.Starts == nil || !slices.ContainsFunc([]string{"ERROR failed", "    indented", "\tat frame"}, continues)
	}
	return f.Rotation != nil && f.Rotation.Begins(line, constant([]byte("any text")))
}

func constant(line []byte) func() []byte { return func() []byte { return line } }
