package regroup

import (
	"bytes"
	"slices"

	"github.com/go-faster/jx"
)

// containerPiece is one line of a container runtime's log file.
type containerPiece struct {
	time    []byte
	stream  string // "" for a line in neither format, which is then its own content
	attrs   []byte // Docker's, as JSON
	partial bool   // the application's line goes on in the stream's next piece
	content []byte // with its newline, unless partial
}

func (f Format) container() bool { return f.Container && f.Charset.Unit() == 1 }

// Adjacent says whether each document is one unbroken run of the file's bytes.
func (f Format) Adjacent() bool { return !f.Container && f.Envelope == nil && f.Correlation == nil }

const correlating = "correlate "

// framing names the rules under which open documents cannot outlive a change.
func (f Format) framing() string {
	wrapping := ""
	if f.Envelope != nil {
		wrapping = f.Envelope.Name()
	} else if f.Container {
		wrapping = "container"
	}
	switch {
	case f.Correlation == nil:
		return wrapping
	case wrapping != "":
		return wrapping + ", " + correlating + f.Correlation.Name
	}
	return correlating + f.Correlation.Name
}

// joinPieces joins bytes before they are decoded, since a runtime may cut inside a character.
// It keeps the first piece, which has the event's time and stream.
func (d *Decoder) joinPieces(raw []byte) []byte {
	line := firstOf(raw)
	d.readPiece(line, &d.firstPiece)
	d.joined = append(d.joined[:0], d.firstPiece.content...)
	for line := range bytes.Lines(raw[len(line):]) {
		d.joined = append(d.joined, d.piece(line).content...)
	}
	return d.joined
}

// piece reads one line. The result is valid until the next call.
func (d *Decoder) piece(line []byte) *containerPiece {
	d.readPiece(line, &d.lastPiece)
	return &d.lastPiece
}

// readPiece fills in all of p, since copying a piece would cost as much as reading one.
func (d *Decoder) readPiece(line []byte, p *containerPiece) {
	if bytes.HasPrefix(line, []byte("{")) {
		*p = d.dockerPiece(line)
	} else if !p.readCRI(line) {
		p.stream = ""
	}
	if p.stream == "" {
		*p = containerPiece{content: line}
	}
}

// readCRI reads "2027-01-02T03:04:05.678Z stdout F text", and says whether the line has that form.
func (p *containerPiece) readCRI(line []byte) bool {
	// It runs several times for each line, so it searches only for what has no fixed length.
	const streamLength = len("stdout")
	end := bytes.IndexByte(line, ' ')
	time, rest := line[:max(end, 0)], line[end+1:]
	if len(time) < len("2006-01-02T15:04:05Z") || time[10] != 'T' || len(rest) < len("stdout F") || rest[streamLength] != ' ' {
		return false
	}
	stream, rest := rest[:streamLength], rest[streamLength+1:]
	var tags, content []byte
	if space := slices.Index(rest, ' '); space >= 0 {
		tags, content = rest[:space], rest[space+1:]
	} else {
		tags = trimLineEnds(rest)
		content = rest[len(tags):]
	}
	if len(tags) == 0 || (tags[0] != 'P' && tags[0] != 'F') || (len(tags) > 1 && tags[1] != ':') {
		return false
	}
	p.time = time
	p.stream = streamName(stream)
	p.attrs = nil
	p.partial = tags[0] == 'P'
	p.content = content
	if p.partial {
		p.content = trimLineEnds(content)
	}
	return true
}

// dockerPiece reads {"log":"text\n","stream":"stdout","time":"2027-01-02T03:04:05.678Z"}.
func (d *Decoder) dockerPiece(line []byte) containerPiece {
	json := jx.GetDecoder()
	defer jx.PutDecoder(json)
	json.ResetBytes(line)
	var p containerPiece
	hasLog := false
	err := json.ObjBytes(func(json *jx.Decoder, key []byte) (err error) {
		switch string(key) {
		case "log":
			d.content, err = json.StrAppend(d.content[:0])
			hasLog = true
		case "stream":
			var name []byte
			name, err = json.StrBytes()
			p.stream = streamName(name)
		case "time":
			p.time, err = json.StrBytes()
		case "attrs":
			p.attrs, err = json.Raw()
		default:
			err = json.Skip()
		}
		return err
	})
	if err != nil || !hasLog || json.Next() != jx.Invalid {
		return containerPiece{}
	}
	p.content, p.partial = d.content, !bytes.HasSuffix(d.content, []byte("\n"))
	return p
}

func streamName(name []byte) string {
	switch string(name) {
	case "stdout":
		return "stdout"
	case "stderr":
		return "stderr"
	}
	return ""
}
