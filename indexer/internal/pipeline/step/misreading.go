package step

import "errors"

var errNULs = errors.New("the text has NUL bytes; on the agent's source, set encoding: utf-16le or utf-16be if the file is in UTF-16, " +
	"or line_ending: nul if its records end in NUL")

// flagMisreading fails an event whose file seems to have another encoding or line ending than it was read with.
func (s *Steps) flagMisreading(e *Event) {
	switch {
	case e.HasNULs:
		e.Failure = Failure{Step: "encoding", Err: errNULs, Input: e.Text}
	case e.OnlyCR || s.hidesEventAfterCR(e.Text):
		e.Failure = Failure{Step: "line ends", Err: errBareCR, Input: e.Text}
	default:
		return
	}
	e.Unsure = true
}
