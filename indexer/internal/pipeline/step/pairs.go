package step

import (
	"bytes"
	"errors"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// The parts that a byte may play between keys and values.
const (
	endsPair uint8 = 1 << iota
	endsKey
)

// pairSyntax is a way to write keys and values. Its one parser serves logfmt and kv.
type pairSyntax struct {
	roles [256]uint8
	// closers has the closing byte for each one that opens a quoted value.
	closers [256]byte
	// kv is nil for logfmt, which is strict about spaces and quotes, and has Go's escapes.
	kv *kvOptions
}

// pairScratch is the memory that reading pairs uses again for each event.
type pairScratch struct {
	marked []byte
	seen   map[document.Field]bool
	// noClose has, for each closing byte, the offset up to which a search for it has been in vain. For an opening
	// bracket it has the same for a search that counted nested ones. It keeps reading linear.
	noClose map[byte]int
}

// newPairSyntax takes each opening quote followed by its closing one. A space as a separator stands for any blank.
func newPairSyntax(betweenPairs, afterKey, quotes string) *pairSyntax {
	s := new(pairSyntax)
	for _, b := range []byte(betweenPairs) {
		s.roles[b] |= endsPair
	}
	for blank := range ' ' {
		s.roles[blank] |= s.roles[' ']
	}
	for _, b := range []byte(afterKey) {
		s.roles[b] |= endsKey
	}
	for i := 0; i < len(quotes); i += 2 {
		s.closers[quotes[i]] = quotes[i+1]
	}
	return s
}

var (
	errNoPairs   = errors.New("the text has no key=value pair")
	errOpenQuote = errors.New("a quote is not closed")
)

// pairReader goes through one text. It finds separators in marks, which is the text itself unless patterns name them.
type pairReader struct {
	*pairSyntax
	text, marks []byte
	at          int
	// listed says that the last pair ended in a comma or a semicolon, and found that there has been a pair.
	listed, found bool
}

func (s *pairSyntax) read(e *Event, into document.Field, text []byte) error {
	r := pairReader{pairSyntax: s, text: text}
	more := false
	if s.kv == nil || !s.kv.allLines {
		r.text, _, more = bytes.Cut(text, []byte("\n"))
	}
	r.marks = r.text
	if s.kv != nil {
		var err error
		r.marks, err = s.kv.begin(e, r.text)
		if err != nil {
			return err
		}
	}
	for r.skipSeparators() {
		key, isKey := r.key()
		// A word with no = makes no field, since prose would flood the mapping. The message then stays whole.
		if !isKey {
			more = true
			continue
		}
		value, closed := r.value(e)
		if !closed {
			return errOpenQuote
		}
		r.found = true
		e.Open(into)
		if s.kv == nil {
			e.setMember(into, key, document.Text, value)
		} else {
			s.kv.store(e, into, key, value)
		}
	}
	e.usual.fromPairs = true
	e.usual.keepMessage = e.usual.keepMessage || more
	if !r.found {
		return errNoPairs
	}
	return nil
}

// skipSeparators says whether any text is left.
func (r *pairReader) skipSeparators() bool {
	for r.at < len(r.marks) && r.is(r.at, endsPair) {
		r.at++
	}
	return r.at < len(r.marks)
}

func (r *pairReader) is(at int, roles uint8) bool {
	return at < len(r.marks) && r.roles[r.marks[at]]&roles != 0
}

// find gives the first offset from at whose byte has one of the roles, or the text's end.
func (r *pairReader) find(at int, roles uint8) int {
	marks, all := r.marks, &r.roles
	for at < len(marks) && all[marks[at]]&roles == 0 {
		at++
	}
	return at
}

func (r *pairReader) afterSpaces(at int) int {
	for at < len(r.marks) && r.marks[at] == ' ' && !r.is(at, endsKey) {
		at++
	}
	return at
}

// key moves to the value, or past a word that has none.
func (r *pairReader) key() (key []byte, isKey bool) {
	end := r.find(r.afterQuotedKey(), endsPair|endsKey)
	key = r.text[r.at:end]
	r.at = end
	if r.kv != nil {
		return key, r.looseSeparator()
	}
	if !r.is(end, endsKey) {
		return nil, false
	}
	r.at++
	return key, true
}

// afterQuotedKey gives the offset after a key in quotes, which may hold separators, and else after the key's first byte.
func (r *pairReader) afterQuotedKey() int {
	if r.kv == nil {
		return r.at + 1
	}
	start := min(r.afterSpaces(r.at), len(r.text)-1)
	if quote := r.text[start]; quote != 0 && r.closers[quote] == quote {
		end := start + 2 + bytes.IndexByte(r.text[start+1:], quote)
		if r.is(r.afterSpaces(end), endsKey) {
			return end
		}
	}
	return r.at + 1
}

// looseSeparator takes a key's separator with the spaces around it, and all of one such as =>.
func (r *pairReader) looseSeparator() bool {
	start := r.afterSpaces(r.at)
	if !r.is(start, endsKey) {
		return false
	}
	spaced := start > r.at
	r.at = start + 1
	if whole := r.kv.afterKey; bytes.HasPrefix(r.marks[start:], whole) {
		r.at = start + len(whole)
	}
	for r.at < len(r.marks) && r.marks[r.at] == markRest && r.marks[start] == markKey {
		r.at++
	}
	// In "OUT= MAC=1", the value is empty.
	if spaced || r.text[r.at-1] != '=' || r.roles[' ']&endsPair == 0 {
		r.at = r.afterSpaces(r.at)
	}
	return true
}

// value gives false if logfmt's quote is not closed.
func (r *pairReader) value(e *Event) (value []byte, closed bool) {
	if r.at < len(r.text) && r.closers[r.marks[r.at]] != 0 {
		value, closed = r.quoted(e)
		if closed || r.kv == nil {
			return value, closed
		}
	}
	start := r.at
	r.at = r.find(start, endsPair)
	for r.kv != nil && r.kv.wordy && r.at < len(r.marks) && r.marks[r.at] == ' ' {
		next := r.find(r.afterSpaces(r.at), endsPair|endsKey)
		if r.is(r.afterSpaces(next), endsKey) {
			break
		}
		r.at = next
	}
	value = r.text[start:r.at]
	if r.kv != nil && !r.kv.commas {
		return bytes.TrimSpace(value), true
	}
	return r.withoutComma(value), true
}

// withoutComma reads a=1, b=2. A comma that is the whole value, or ends the line, stays unless the pair before had one too.
func (r *pairReader) withoutComma(value []byte) []byte {
	last := len(value) - 1
	r.listed = last >= 0 && isComma(value[last]) && (r.listed || (r.at < len(r.text) && (last > 0 || !r.found)))
	if r.listed {
		return value[:last]
	}
	return value
}

func isComma(b byte) bool { return b == ',' || b == ';' }

// quoted reads a value in quotes or brackets. For kv, one counts only if a separator follows it.
func (r *pairReader) quoted(e *Event) (value []byte, closed bool) {
	closer := r.closers[r.text[r.at]]
	if r.kv != nil && r.at < e.pairs.noClose[closer] {
		return nil, false
	}
	opener := r.text[r.at]
	nested := opener != closer && r.at >= e.pairs.noClose[opener]
	end, escaped := r.findCloser(closer, nested)
	if nested && end >= len(r.text) {
		e.pairs.noClose[opener] = end
		end, escaped = r.findCloser(closer, false)
	}
	after := end + 1
	listed := after < len(r.text) && isComma(r.text[after]) && (r.kv == nil || r.kv.commas)
	switch {
	case r.kv == nil && end >= len(r.text):
		return nil, false
	case r.kv != nil && (end >= len(r.text) || (!listed && !r.endsValue(after))):
		e.pairs.noClose[closer] = end
		return nil, false
	case listed:
		after++
	}
	value = r.text[r.at+1 : end]
	r.at, r.listed = after, listed
	switch {
	case !escaped:
		return value, true
	case r.kv == nil:
		return e.unescape(value), true
	}
	return bytes.ReplaceAll(value, []byte{'\\', closer}, []byte{closer}), true // Other backslashes may be those of a Windows path.
}

// findCloser gives the offset of the byte that closes the value, or one past the text, and whether it passed a backslash.
func (r *pairReader) findCloser(closer byte, nested bool) (end int, escaped bool) {
	opener, depth := r.text[r.at], 0
	for end = r.at + 1; end < len(r.text); end++ {
		switch b := r.text[end]; {
		case b == closer && depth == 0:
			return end, escaped
		case b == closer:
			depth--
		case b == opener && nested:
			depth++
		case b == '\\':
			escaped = true
			end++
		}
	}
	return end, escaped
}

func (r *pairReader) endsValue(at int) bool {
	next := r.afterSpaces(at)
	return next == len(r.text) || r.is(at, endsPair) || r.is(next, endsPair)
}
