package pipeline

import (
	"bytes"
	"regexp"
	"slices"
	"unicode"

	"github.com/go-faster/jx"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/recognise"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
)

// rotation says what the start of a file may add to the end of the file before it.
func (p *pipeline) rotation() *regroup.Rotation {
	return &regroup.Rotation{Pipeline: p.number, Begins: p.beginsFile, InTrace: inTrace}
}

// inTrace also takes an exception whose class has a package, though its name does not end as most do.
func inTrace(line []byte, previous func() []byte) bool {
	return recognise.InTrace(line, previous) || qualifiedClass.Match(line)
}

var (
	// banner matches what loggers write at the top of each new file.
	banner         = regexp.MustCompile(`^(?:#(?:Software|Version|Fields|Date):|#separator |Log file created at|# ?Log(?:file| file)? (?:created|opened|started))`)
	qualifiedClass = regexp.MustCompile(`^(?:[a-z]\w*\.){2,}[A-Z][\w$]*(?:: |\s*$)`)
	digits         = regexp.MustCompile(`\d+`)
	// wholeDate matches a header that begins with its year, unless a bracket shows that it began earlier.
	wholeDate = regexp.MustCompile(`^(?:\[\d{4}\D|\d{4}[^\d\[\]][^\[\]]*(?:\[|$))`)
)

// beginsFile is regroup.Rotation.Begins. The rest of a cut line can look like a record too, as
// when it begins at the level, so a record that is in any doubt is compared with the stub.
func (p *pipeline) beginsFile(line []byte, stub func() []byte) bool {
	switch {
	case banner.Match(line):
		return true
	case bytes.HasPrefix(line, []byte("{")) && recognise.BeginsRecord(line):
		return jx.Valid(line)
	case closesBracketOf(line, stub):
		return false
	case !recognise.BeginsRecord(line):
		return p.matchesStart(line) || isAnotherLine(stub(), line)
	case wholeDate.Match(line[:min(len(line), 40)]) && recognise.Dated(line):
		return true
	}
	before := stub()
	ours, theirs := recognise.Read(line).Kind, recognise.Read(before).Kind
	switch {
	case ours == recognise.Crash || !recognise.BeginsRecord(slices.Concat(before, line)):
		return true
	case !recognise.BeginsRecord(before):
		return false // It was cut inside its header.
	case ours == recognise.Logfmt && theirs == recognise.Logfmt:
		key, _, _ := bytes.Cut(line, []byte("="))
		return bytes.HasPrefix(before, slices.Concat(key, []byte("=")))
	}
	return recognise.Dated(line) || ours == theirs && !recognise.Dated(before)
}

// closesBracketOf says whether a line closes a bracket that it has not opened, and that the stub has left open.
// So the rest of an access line or a JSON record is no new record, even if it was cut just before a time.
func closesBracketOf(line []byte, stub func() []byte) bool {
	for _, pair := range []string{"[]", "{}"} {
		if lowest, _ := depths(line, pair); lowest < 0 {
			_, open := depths(stub(), pair)
			return open+lowest >= 0
		}
	}
	return false
}

// depths gives the lowest depth of nesting that a pair of brackets reaches in the text, and the depth at its end.
func depths(text []byte, pair string) (lowest, last int) {
	for _, c := range text {
		switch c {
		case pair[0]:
			last++
		case pair[1]:
			last--
			lowest = min(lowest, last)
		}
	}
	return lowest, last
}

// isAnotherLine says whether text that is no record still cannot be the rest of the stub: that is
// a whole JSON object, or the two begin alike but for their numbers, as a program's lines often do.
func isAnotherLine(stub, line []byte) bool {
	const telling, compared = 8, 256
	line = bytes.TrimRight(line, " \t\r\n")
	if len(line) > 0 && bytes.HasPrefix(stub, []byte("{")) && jx.Valid(stub) {
		return true
	}
	ours := digits.ReplaceAll(line[:min(len(line), compared)], []byte("0"))
	theirs := digits.ReplaceAll(stub[:min(len(stub), compared)], []byte("0"))
	start := ours[:min(len(ours), telling)]
	isAlike := bytes.HasPrefix(theirs, start) && (len(start) == telling || len(theirs) == len(start))
	// A beginning that comes again within the stub may as well come again in its rest.
	return isAlike && bytes.ContainsFunc(start, unicode.IsLetter) && bytes.Contains(ours, []byte(" ")) && !bytes.Contains(theirs[1:], start)
}

// matchesStart says whether a line fits the pipeline's own pattern or layout for an event's first line.
// A rule that names only continuations takes any text for a start, and so tells nothing.
func (p *pipeline) matchesStart(line []byte) bool {
	starts, anyText := p.regrouping.Starts, []byte("any text")
	previous := func() []byte { return anyText }
	return starts != nil && !starts(anyText, previous, nil) && starts(line, previous, nil)
}
