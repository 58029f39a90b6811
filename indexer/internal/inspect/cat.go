package inspect

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/grep"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/cli"
)

// Format is how an event is printed.
type Format string

// Text puts the host and path before each line, Raw does not, and JSON is the event's document.
const (
	Text Format = "text"
	Raw  Format = "raw"
	JSON Format = "json"
)

type printer struct {
	format   Format
	out      *bufio.Writer
	renderer *pipeline.Renderer
	// search is nil if every event is printed.
	search  *grep.Search
	decoder regroup.Decoder
	// shown is the text of the open events that have been printed, by stream and offset.
	shown map[*Stream]map[uint64][]byte
	// last is the file that was printed last, and prefix goes before each of its lines.
	last   File
	prefix string
}

// Cat writes each event that the rules keep, and that matches the reader's Search if it has one.
func Cat(ctx context.Context, out io.Writer, reader *Reader, format Format) error {
	p := &printer{
		format: format, out: bufio.NewWriterSize(out, 64<<10), renderer: pipeline.NewRenderer(), search: reader.Search,
		shown: map[*Stream]map[uint64][]byte{},
	}
	_, err := reader.Read(ctx, Visitor{
		Event:  func(e Event) error { return p.print(ctx, e) },
		Fed:    p.forgetClosed,
		Paused: p.out.Flush,
	})
	return cmp.Or(p.out.Flush(), err)
}

func (p *printer) print(ctx context.Context, e Event) error {
	if wanted, err := p.parse(ctx, e); !wanted || err != nil {
		return err
	}
	buffer := p.out.AvailableBuffer()
	if p.format == JSON {
		buffer = append(p.renderer.AppendDocument(buffer), '\n')
	} else if text := p.unshown(e); len(text) > 0 {
		if file := e.Binding.File; p.format == Text && (p.prefix == "" || p.last != file) {
			p.last = file
			p.prefix = cli.Printable(file.Host) + ":" + cli.Printable(file.Path) + ": "
		}
		for line := range bytes.SplitSeq(text, []byte("\n")) {
			buffer = append(append(append(buffer, p.prefix...), line...), '\n')
		}
	}
	_, err := p.out.Write(buffer)
	return err
}

// parse says whether to print an event, and leaves one that is to be printed in the renderer.
// Where rules redact, only the redacted text is searched: otherwise a search could guess a secret letter by letter.
func (p *printer) parse(ctx context.Context, e Event) (wanted bool, err error) {
	stream := e.Binding.Stream
	redacts := stream.Format.HoldPartial
	if p.search != nil && !redacts {
		if event := p.decoder.Decode(stream.Format, e.Span); event == nil || !p.search.Match(event.Text) {
			return false, nil
		}
	}
	index, err := p.renderer.Parse(ctx, stream, e.Span)
	if index == "" || err != nil {
		return false, err
	}
	return p.search == nil || !redacts || p.search.Match(p.renderer.Text(stream)), nil
}

// unshown gives the last parsed event's text, without the whole lines that were printed while it was open.
func (p *printer) unshown(e Event) []byte {
	text := p.renderer.Text(e.Binding.Stream)
	shown := p.shown[e.Stream][e.Offset]
	if e.Open {
		if p.shown[e.Stream] == nil {
			p.shown[e.Stream] = map[uint64][]byte{}
		}
		p.shown[e.Stream][e.Offset] = bytes.Clone(text)
	}
	if rest, grew := bytes.CutPrefix(text, shown); shown != nil && grew && (len(rest) == 0 || rest[0] == '\n') {
		return bytes.TrimPrefix(rest, []byte("\n"))
	}
	return text
}

func (p *printer) forgetClosed(s *Stream) error {
	if shown := p.shown[s]; shown != nil {
		open := s.Open()
		maps.DeleteFunc(shown, func(offset uint64, _ []byte) bool {
			_, still := slices.BinarySearch(open, offset)
			return !still
		})
		if len(shown) == 0 {
			delete(p.shown, s)
		}
	}
	return nil
}
