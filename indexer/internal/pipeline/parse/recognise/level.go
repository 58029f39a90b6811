package recognise

import (
	"iter"
	"strings"
)

// Severity orders levels, whatever their spelling.
type Severity uint8

// The severities.
const (
	Unknown Severity = iota
	Trace
	Debug
	Info
	Warn
	Error
	Fatal
)

func (s Severity) String() string {
	return [...]string{"", "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"}[s]
}

// spelling is what a word means as a level.
type spelling struct {
	severity Severity
	// ordinary says that messages use the word too, so that it takes more to show that it is a level.
	ordinary bool
}

// spellings leave out numbers, whose meaning differs between syslog, Python and pino. The ordinary words follow the bar.
var spellings = func() map[string]spelling {
	all := map[string]spelling{}
	for severity, words := range map[Severity]string{
		Trace: "trace trc trce finest finer verbose vrb silly | t v",
		Debug: "debug dbg dbug debu | d fine config debug1 debug2 debug3 debug4 debug5 d1 d2 d3 d4 d5",
		Info:  "info inf information informational notice | i note log success system",
		Warn:  "warn wrn warning | w deprecated",
		Error: "error err eror erro severe | e fail failure",
		Fatal: "fatal ftl fata critical crit emerg dpanic | f alert emergency panic pani",
	} {
		ordinary := false
		for word := range strings.FieldsSeq(words) {
			if word == "|" {
				ordinary = true
			} else {
				all[word] = spelling{severity, ordinary}
			}
		}
	}
	return all
}()

func spellingOf(word []byte) spelling {
	switch string(word) { // Most lines have one of these, and comparing is quicker than hashing.
	case "INFO":
		return spelling{severity: Info}
	case "DEBUG":
		return spelling{severity: Debug}
	}
	var folded [len("informational")]byte
	if len(word) > len(folded) || !is(byteAt(word, 0), letter) {
		return spelling{}
	}
	for i, b := range word {
		if is(b, upper) {
			b += 'a' - 'A'
		}
		folded[i] = b
	}
	return spellings[string(folded[:len(word)])]
}

// Spellings gives each level's word, in lower case.
func Spellings() iter.Seq2[string, Severity] {
	return func(yield func(string, Severity) bool) {
		for word, s := range spellings {
			if !yield(word, s.severity) {
				return
			}
		}
	}
}

// SeverityOf takes a level in any case.
func SeverityOf(level []byte) Severity { return spellingOf(level).severity }

var redisLevels = map[byte][]byte{'.': []byte("debug"), '-': []byte("verbose"), '*': []byte("notice"), '#': []byte("warning")}

// takeLevel reads a level's placeholder. The width is -1 if text starts with no such level.
func takeLevel(kind placeholder, text []byte) (level []byte, width int) {
	if kind == levelSign {
		level = redisLevels[byteAt(text, 0)]
		return level, widthIf(level != nil, 1)
	}
	level = text[:span(text, letter)]
	isLetter := len(level) == 1 && is(level[0], upper)
	if SeverityOf(level) == Unknown || (kind == levelLetter && !isLetter) || (kind == levelWord && len(level) == 1) {
		return nil, -1
	}
	return level, len(level)
}
