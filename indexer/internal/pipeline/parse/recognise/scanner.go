package recognise

import "bytes"

// scanner reads a header as tokens: a stamp, a level, and around them numbers, names and whatever stands in brackets.
// It stops where the message seems to begin, so that a date or a level in the message counts for nothing.
type scanner struct {
	Header
	// brief says that the caller needs no level, if a stamp alone shows a record.
	brief bool

	line []byte
	at   int
	// afterStamp is the line from the stamp's end.
	afterStamp []byte
	// depth counts the open brackets, and inBracket the tokens that were passed since the last one opened.
	depth, inBracket int
	// brackets and names count what was passed: brackets, and tokens outside them.
	brackets, names int
	// prose counts those of the names that look like words of a sentence.
	prose int
	// prefixed says that a name, a number or a bullet stands before the stamp, which then counts only beside a level.
	prefixed bool
	// needsStamp says that the last token was part of a header only if a stamp comes next.
	needsStamp bool
	// saysUTC says that one of the tokens was that zone's name.
	saysUTC bool
}

// maxTokens bounds a header. A thread's name in brackets may have many.
const maxTokens = 24

func (s *scanner) read(line []byte) {
	s.line = line[:min(len(line), maxHeader)]
	switch first := byteAt(line, 0); {
	case first == '{' && jsonStarts.fit(line):
		s.Kind = JSON
	case first == '<' && priority.fit(line):
		s.Kind, s.Preset = Text, "syslog"
	case first == ' ' && paddedStarts.fit(line):
		s.tryLayouts()
	case first == '\t' || hasPrefix(line, "  "):
	case first == ' ': // One space may pad a level that is aligned to the right.
		s.scan()
		if len(s.Level) != len("INFO") || span(s.Level, upper) == 0 {
			s.Header = Header{}
		}
	case !s.readCommonLog():
		s.scan()
		if s.Kind == Plain || (s.Stamp.Certainty != Sure && !s.brief) {
			s.tryLayouts()
		}
	}
}

func (s *scanner) scan() {
	if byteAt(s.line, 0) == '"' {
		s.at++
	}
	for range maxTokens {
		if !s.skipSeparators() || !s.takeToken() || (s.Level != nil && s.dated()) {
			break
		}
	}
	s.conclude()
}

func (s *scanner) dated() bool { return s.Stamp.Certainty != Absent }

// conclude decides what the tokens amount to.
func (s *scanner) conclude() {
	switch {
	case s.Level == nil && (s.prefixed || !s.dated()):
		s.Header = Header{}
	case s.Level == nil && hasPrefix(s.afterStamp, `] "`):
		s.Kind = Access
	default:
		s.Kind = Text
	}
	s.Stamp.settle(s.Level != nil)
	if s.saysUTC {
		s.Stamp.implyUTC()
	}
}

// skipSeparators moves to the next token, and says whether the header may go on there.
func (s *scanner) skipSeparators() bool {
	for ; s.at < len(s.line); s.at++ {
		switch b := s.line[s.at]; b {
		case '[', '(', '<':
			s.depth++
			s.brackets++
			s.inBracket = 0
		case ']', ')', '>':
			s.depth = max(0, s.depth-1)
		case '"':
			return false
		case '-', '/':
		default:
			if !is(b, separator) {
				return true
			}
		}
	}
	return false
}

// takeToken says whether the header may go on after the token.
func (s *scanner) takeToken() bool {
	text := s.line[s.at:]
	if !s.dated() && (s.depth == 0 || s.inBracket == 0) {
		if width := s.Stamp.read(text); width >= 0 {
			return s.passStamp(width)
		}
		s.Stamp = Stamp{}
	}
	if s.needsStamp {
		return false
	}
	width := s.tokenWidth(text)
	token, rest := text[:width], text[width:]
	if s.Level == nil {
		s.Level = s.levelIn(token, rest)
		if s.Level != nil {
			s.at += width
			return true
		}
	}
	s.at += width
	return s.passName(token, rest)
}

// tokenWidth keeps a path whole, and a colon between digits, as in a file that is named after a time.
func (s *scanner) tokenWidth(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch b := text[i]; {
		case b == ':' && is(text[i-1], digit) && is(byteAt(text, i+1), digit):
		case is(b, separator), b == '/' && s.depth > 0:
			return i
		}
	}
	return len(text)
}

// predicates show that a stamp is the subject of a sentence, as in "ERROR: 2026-06-01 12:00:00 is not free".
var predicates = []string{" is ", " was ", " has ", " will ", " does ", " isn't ", " lies "}

func (s *scanner) passStamp(width int) bool {
	atStart := s.at == 0
	inListOrTable := !atStart && s.Level == nil && s.brackets == 0 && (s.line[s.at-1] == ' ' || s.line[0] == '|')
	s.at += width
	s.afterStamp = s.line[s.at:]
	s.sequel = isSequel(s.afterStamp)
	if s.isStampInMessage() {
		s.Stamp = Stamp{}
		return false
	}
	s.prefixed = s.names > 0 || inListOrTable
	s.names = 0
	s.needsStamp = false
	if s.brief && !s.prefixed && !hasPrefix(s.line, " ") {
		return false
	}
	if atStart {
		s.Preset = syslogPreset(&s.Stamp, s.afterStamp)
	}
	return s.Preset == ""
}

// isStampInMessage asks more of a stamp's form, the more the tokens before it look like a message.
func (s *scanner) isStampInMessage() bool {
	if s.needsStamp && s.Level != nil { // The token after a level may be a logger's name, or the message's first word.
		return !s.Stamp.commaMilliseconds
	}
	return s.Stamp.fractionWidth == 0 && (s.needsStamp || prefixWidth(s.afterStamp, predicates) > 0)
}

// passName takes a token that is neither stamp nor level, and says whether the header may go on.
func (s *scanner) passName(token, rest []byte) bool {
	if s.names == 0 && s.inBracket == 0 && isUTC(token) {
		s.saysUTC = true
		return true
	}
	if s.depth > 0 {
		s.inBracket++
		return true
	}
	s.names++
	isWord := span(token, letter) == len(token)
	if !s.dated() { // Little comes before a stamp: a process's number, a file's name, or one word.
		s.needsStamp = isWord || s.Level != nil
		if s.needsStamp && byteAt(rest, 0) == ' ' && is(byteAt(rest, 1), letter) { // Most plain lines are given up here.
			return false
		}
		return s.names == 1 || (s.names == 2 && !s.needsStamp)
	}
	if isWord && !isDelimited(rest) {
		s.prose++
	}
	return s.prose < 2 && s.names <= 6
}

func isUTC(word []byte) bool {
	return string(word) == "UTC" || string(word) == "utc" || string(word) == "GMT"
}

// delimiters end a column. A single space does not, since it also parts the words of a sentence.
var delimiters = []string{"\t", "|", " |", "  ", " - ", " [", "]", ">", " ]", " :"}

func isDelimited(rest []byte) bool { return prefixWidth(rest, delimiters) > 0 }

var levelKeys = []string{"level=", "lvl=", "severity="}

// levelIn gives the level that a token holds, or nil. rest is what follows the token.
func (s *scanner) levelIn(token, rest []byte) []byte {
	colon := byteAt(rest, 0) == ':'
	found := spellingOf(token)
	if found.severity != Unknown {
		if s.isLevel(token, rest, found.ordinary) {
			return token
		}
		return nil
	}
	if !s.dated() {
		return nil
	}
	var inner []byte
	if key := prefixWidth(token, levelKeys); key > 0 {
		inner = token[key:]
	} else if dot := bytes.LastIndexByte(token, '.'); colon && isUpper(token[dot+1:]) { // Monolog writes channel.LEVEL:.
		inner = token[dot+1:]
	} else if width := span(token, upper); width > 1 && byteAt(token, width) == '-' && s.line[s.at-1] == '-' {
		inner = token[:width]
	} else if (len(token) == 2 && token[1] == '!') || (len(token) > len("I/O") && token[1] == '/' && is(token[0], upper)) {
		inner = token[:1] // Telegraf writes E!, and logcat E/Tag.
	}
	if SeverityOf(inner) == Unknown {
		return nil
	}
	return inner
}

// connectives show that the word before them is part of a sentence, as in "got ERROR from the peer".
var connectives = append([]string{" from ", " in ", " to ", " on ", " of ", " for ", " at ", " while ", " when ", " with ", " and ", " or ", " level"}, predicates...)

// isLevel says whether a level's word is meant as one where it stands. The less the word itself stands out,
// the more its surroundings must show.
func (s *scanner) isLevel(word, rest []byte, ordinary bool) bool {
	capitals := isUpper(word)
	colon := byteAt(rest, 0) == ':'
	// A program that writes fractions of a second has a layout, whereas a bare date and time is often followed by the message.
	precise := s.Stamp.fractionWidth > 0
	switch {
	case s.depth > 0:
		return s.isLevelInBrackets(word, rest, ordinary)
	case !s.dated() && capitals:
		return len(word) > 1 && (!ordinary || colon) && (s.names == 0 || s.brackets > 0)
	case !s.dated(): // "Error: " begins a trace, and not a record.
		return !ordinary && s.at == 0 && is(word[0], lower) && hasPrefix(rest, ": ")
	case len(word) == 1:
		return capitals && precise && s.prose == 0 && (s.names > 0 || isDelimited(rest))
	case capitals && ordinary:
		return (colon && (s.prose == 0 || precise || hasPrefix(rest, ":  "))) || isDelimited(rest) || (precise && s.names == 0)
	case capitals:
		return s.prose == 0 || colon || isDelimited(rest) || prefixWidth(rest, connectives) < 0
	}
	if colon && precise {
		return !ordinary
	}
	return !ordinary && s.prose == 0 && (isDelimited(rest) || (colon && s.names <= 1) || (s.names == 0 && (precise || s.Stamp.Zoned())))
}

// isLevelInBrackets takes [INFO], [info ], [core:error], [main/INFO], [INFO 2006-…] and [2006-… INFO/Worker],
// but not a word in a thread's name.
func (s *scanner) isLevelInBrackets(word, rest []byte, ordinary bool) bool {
	next := bytes.TrimLeft(rest, " ")
	closed := hasPrefix(next, "]") || hasPrefix(next, ">")
	before := s.line[s.at-1]
	switch {
	case s.prose > 0 && s.Stamp.fractionWidth == 0, s.names > 0 && !s.dated():
		return false
	case s.inBracket > 0:
		return closed && !ordinary && (before == ':' || before == '/' || isUpper(word))
	case len(word) == 1:
		return isUpper(word) && (s.dated() && closed || !s.dated() && len(next) < len(rest) && is(byteAt(next, 0), digit))
	case ordinary:
		return closed && s.dated() && (s.names > 0 || !hasLaterLevel(next))
	}
	return isUpper(word) || (closed && !hasLaterLevel(next))
}

var laterLevels = anyOf("] {level} ", "] [{level}]", "][{level}]")

// hasLaterLevel shows that the word in the brackets that end at rest is a thread or a logger, such as [system] or [trace].
// An ordinary word shows no such thing, since it is the likelier name, as in [warning][config].
func hasLaterLevel(rest []byte) bool {
	level := laterLevels.level(rest)
	return level != nil && !spellingOf(level).ordinary
}

func isUpper(word []byte) bool { return span(word, upper|digit) == len(word) }
