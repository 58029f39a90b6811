package redact

import (
	"bytes"
	"slices"
	"unsafe"
)

const (
	// A carried secret of under minWord bytes is too common to be hidden anywhere but in the place it was parsed from,
	// if that is known. One of under minLong is hidden where it stands as a word, and a longer one wherever it stands.
	minWord = 4
	// maxCompared bounds the bytes that are compared with one event's carried secrets. After that, values are hidden whole.
	maxCompared = 256 << 20
	// matchCost is what each match counts towards maxCompared, since it must be kept and sorted.
	matchCost = 256
)

// carried has the secrets that were found in an event's fields, for hiding them in the line and in its other copies.
// There a pattern may not find them: it may be anchored, the secret may be escaped, or only a column may give it away.
type carried struct {
	line []byte
	// inLine are the secrets that the line gives away by itself, which need no carrying.
	inLine  [][2]int
	secrets []secret
	noted   map[secretID]bool
	// searches has the secrets that are looked for, each of them once however often it stands in the line.
	searches map[search]bool
	compared int
	readings readings
}

type secret struct {
	text []byte
	// forms are its readings. It has none if only its own place is to be hidden.
	forms [][]byte
	// place is its offset in the line, or -1 if it is a copy.
	place int
	// insideWord says that a step has cut it out of a longer word.
	insideWord bool
}

// secretID tells secrets apart. Only those that are hidden by their place have one.
type secretID struct {
	text  string
	place int
}

// search is all that decides where a secret is found, other than in its own place.
type search struct {
	text               string
	placed, insideWord bool
}

// reset takes the next event's line, and the secrets that it gives away.
func (c *carried) reset(line []byte, inLine [][2]int) {
	c.line = line
	c.inLine = append(c.inLine[:0], inLine...)
	slices.SortFunc(c.inLine, compareSpans)
	c.secrets = c.secrets[:0]
	c.compared = 0
	clear(c.noted)
	clear(c.searches)
}

// foundInLine says whether a secret is the very bytes that the search of the line has found.
func (c *carried) foundInLine(text []byte) bool {
	at := offsetIn(c.line, text)
	_, found := slices.BinarySearchFunc(c.inLine, [2]int{at, at + len(text)}, compareSpans)
	return found
}

func (c *carried) add(text []byte) {
	s := secret{text: text, place: offsetIn(c.line, text)}
	id := secretID{text: string(text)}
	if len(text) < minLong {
		id.place = s.place
	}
	if c.noted[id] || isCommon(text) {
		return
	}
	if c.noted == nil {
		c.noted = map[secretID]bool{}
		c.searches = map[search]bool{}
	}
	c.noted[id] = true
	s.insideWord = s.place >= 0 && !isWord(c.line, s.place, s.place+len(text))
	wanted := search{text: id.text, placed: s.place >= 0, insideWord: s.insideWord}
	if !c.searches[wanted] && !isPlaceholder(text) {
		for _, r := range c.readings.of(text) {
			s.forms = append(s.forms, bytes.Clone(r.text))
		}
	}
	c.searches[wanted] = true
	c.secrets = append(c.secrets, s)
}

// isPlaceholder picks a lone sign, such as the dash in an empty column, which ordinary text is full of.
func isPlaceholder(text []byte) bool {
	return len(text) == 1 && !isLetter(text[0]) && !isDigit(text[0])
}

func (c *carried) has(text []byte) bool {
	return c.searches[search{text: string(text)}] ||
		c.searches[search{text: string(text), placed: true}] ||
		c.searches[search{text: string(text), placed: true, insideWord: true}]
}

// appendSpans appends the bounds of each carried secret in a value.
func (c *carried) appendSpans(spans [][2]int, value []byte) [][2]int {
	if len(c.secrets) == 0 {
		return spans
	}
	readings := c.readings.of(value)
	partOfLine := offsetIn(c.line, value) >= 0
	for i := range c.secrets {
		s := &c.secrets[i]
		c.compared += 16 + len(value)*len(readings)*len(s.forms) // Even the shortest search has a cost.
		if c.compared > maxCompared {
			return append(spans, [2]int{0, len(value)})
		}
		if at := offsetIn(value, s.text); at >= 0 {
			spans = append(spans, [2]int{at, at + len(s.text)})
		}
		placed := partOfLine && s.place >= 0
		if placed && len(s.text) < minWord {
			continue
		}
		anywhere := len(s.text) >= minLong || s.insideWord && !placed
		before := len(spans)
		for _, r := range readings {
			for _, form := range s.forms {
				spans = r.appendMatches(spans, form, anywhere)
			}
		}
		c.compared += (len(spans) - before) * matchCost
	}
	return spans
}

// offsetIn gives where part begins in whole if it is a slice of the same memory, as most parsed fields are of their line, or else -1.
func offsetIn(whole, part []byte) int {
	at := uintptr(unsafe.Pointer(unsafe.SliceData(part))) - uintptr(unsafe.Pointer(unsafe.SliceData(whole)))
	if len(part) > len(whole) || at > uintptr(len(whole)-len(part)) {
		return -1
	}
	return int(at)
}

// isWord says that no letter or digit runs on into either end of a span.
func isWord(text []byte, start, end int) bool {
	joined := func(at int) bool {
		return at > 0 && at < len(text) && (isLetter(text[at-1]) || isDigit(text[at-1])) && (isLetter(text[at]) || isDigit(text[at]))
	}
	return !joined(start) && !joined(end)
}

func compareSpans(a, b [2]int) int { return slices.Compare(a[:], b[:]) }
