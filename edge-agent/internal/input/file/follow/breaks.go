package follow

import (
	"bytes"
	"regexp"
)

// The agent does not know where events begin; the indexer's rules decide that. But an indexer joins lines only within
// a partition, so a log that must move to another one should do so between events. This file holds that guess. It
// chooses only where bytes go, and a wrong one can at worst make two documents of one event, once in a move.

// glanceLength is how much of a line is looked at.
const glanceLength = 256

var (
	containerPiece = regexp.MustCompile(`^(?:\S+ std(?:out|err) [PF] |\{"log":")`)
	unendedPiece   = regexp.MustCompile(`^\S+ std(?:out|err) P `)
	traceLine      = regexp.MustCompile(`^(?:\s|\\[tn]|$|Caused by|Traceback|During handling|The above|goroutine |created by |#\d|` +
		`[\w.$]*(?:Exception|Error)\b|\S+\(.*\)\s*$)`)
)

// glance gives the start of a line. Leaving out zeros is enough to see the ASCII in UTF-16.
func glance(line []byte) []byte {
	return bytes.ReplaceAll(line[:min(len(line), glanceLength)], []byte{0}, nil)
}

// isCleanStart says whether data is unlikely to go on with an event from before it. A container's
// never is, since a trace on stderr may go on after any number of lines on stdout.
func isCleanStart(data []byte) bool {
	line, _, _ := bytes.Cut(glance(data), []byte("\n"))
	return !containerPiece.Match(line) && !traceLine.Match(line)
}

// restOfEvent gives how much of a run seems to belong to the event that was open before it.
func restOfEvent(s *stream, got run) (length int) {
	before := got.known[:len(got.known)-len(got.text)]
	previous := before[s.charset().LastLineEnd(before[:max(0, len(before)-s.charset().Unit())]):]
	midLine := s.charset().LastLineEnd(before) < len(before)
	for length < len(got.text) {
		line := got.text[length:]
		if end := s.charset().FirstLineEnd(line); end > 0 {
			line = line[:end]
		}
		if !midLine && !unendedPiece.Match(glance(previous)) && !traceLine.Match(containerPiece.ReplaceAll(glance(line), nil)) {
			break
		}
		length += len(line)
		previous = line
		midLine = false
	}
	return length
}
