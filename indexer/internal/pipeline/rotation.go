package pipeline

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/go-faster/jx"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/recognise"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
)

// rotation says what the start of a file may add to the end of the file before it.
func (p *pipeline) rotation() *regroup.Rotation {
	return &regroup.Rotation{Pipeline: p.number, Begins: p.beginsFile, InTrace: recognise.InTrace}
}

var (
	// banner matches what loggers write at the top of each new file.
	banner = regexp.MustCompile(`^(?:#(?:Software|Version|Fields|Date):|#separator |Log file created at|# ?Log(?:file| file)? (?:created|opened|started))`)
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
	case !recognise.BeginsRecord(line):
		return p.matchesStart(line)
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

// matchesStart says whether a line fits the pipeline's own pattern or layout for an event's first line.
// A rule that names only continuations takes any text for a start, and so tells nothing.
func (p *pipeline) matchesStart(line []byte) bool {
	starts, anyText := p.regrouping.Starts, []byte("any text")
	previous := func() []byte { return anyText }
	return starts != nil && !starts(anyText, previous, nil) && starts(line, previous, nil)
}
