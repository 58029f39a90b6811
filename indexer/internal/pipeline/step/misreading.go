package step

import (
	"bytes"
	"errors"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/recognise"
)

var (
	errBareCR = errors.New("a CR without LF ends no line, so this is several events; set line_ending: cr on the agent's source")
	errNULs   = errors.New("the text has NUL bytes; on the agent's source, set encoding: utf-16le or utf-16be if the file is in UTF-16, " +
		"or line_ending: nul if its records end in NUL")
)

// flagMisreading fails an event whose file seems to have another encoding or line ending than it was read with.
func (s *Steps) flagMisreading(e *Event) {
	switch {
	case e.Unwrapped: // A record has no line ends to get wrong.
		return
	case e.HasNULs || s.hidesEventAfter(e.Text, 0):
		e.Failure = Failure{Step: "encoding", Err: errNULs, Input: e.Text}
	case e.OnlyCR || s.hidesEventAfter(e.Text, '\r'):
		e.Failure = Failure{Step: "line ends", Err: errBareCR, Input: e.Text}
	default:
		return
	}
	e.Unsure = true
}

// hidesEventAfter tells a file whose lines end in the character from a message that holds one, as
// a progress bar holds CR. A run of the character does not count, since a crash leaves runs of NUL.
func (s *bounds) hidesEventAfter(text []byte, ending byte) bool {
	for len(s.starts) > 0 || s.anyFormat {
		at := bytes.IndexByte(text, ending)
		if at < 0 {
			break
		}
		rest := text[at+1:]
		text = bytes.TrimLeft(rest, "\x00")
		line := text
		if end := bytes.IndexAny(text, "\r\n\x00"); end >= 0 {
			line = text[:end]
		}
		if len(text) == len(rest) && (s.startsEvent(line) || s.anyFormat && recognise.Dated(line)) {
			return true
		}
	}
	return false
}
