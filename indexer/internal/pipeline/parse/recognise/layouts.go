package recognise

import (
	"bytes"
	"slices"
	"strings"
)

// layout is a header that the scanner cannot read as tokens, since only all of it together shows what its parts mean.
type layout struct {
	template template
	kind     Kind
	preset   string
	needs    lineMarks
}

func newLayout(source string, kind Kind, preset string) layout {
	t := compile(source)
	return layout{t, kind, preset, t.needs()}
}

// layouts are tried in order, on a line in which the scanner found no sure stamp. A format belongs here only if reading
// it as tokens would be a guess: its date reads in two ways, words stand before its stamp, or it has neither stamp nor level.
var layouts = []layout{
	// Requests
	newLayout("{address} {any}[{stamp}] \"{word} {any} HTTP/", Access, "nginx_access"),
	newLayout("{address} {address} - {word} [{stamp}] ", Access, "nginx_access"),
	newLayout("{address} - {word} [{stamp}]", Access, ""),
	newLayout("{address} - {pad}{stamp} \"", Access, ""),              // PHP-FPM
	newLayout("{word} {word} [{d}/{MMM}/{yyyy}:{time}] ", Access, ""), // Amazon S3
	newLayout("{word} {stamp} app/", Access, ""),                      // Amazon's load balancers
	newLayout("tls {word} {stamp}{UTC} net/", Access, ""),
	newLayout("[pid: {any}} [{stamp}] {method} ", Access, ""), // uWSGI
	newLayout("{pad}{method} {word} {number} ", Access, ""),   // Express and Next.js in development
	newLayout("{address} [{stamp}] ", Access, "haproxy"),

	// Android
	newLayout("{MM}-{dd} {time}{_}{number}{_}{number} {L} ", Text, ""),          // logcat
	newLayout("{MM}-{dd} {time}{_}{word}{_}{number}{_}{number} {L} ", Text, ""), // logcat -v uid
	newLayout("[ {MM}-{dd} {time}{_}{number}:{pad}{word} {L}/", Text, ""),       // logcat -v long
	newLayout("{MM}-{dd} {time} {L}/", Text, ""),                                // logcat -v time
	newLayout("{L}/{any}({pad}{number}): ", Text, ""),                           // logcat -v brief
	newLayout("--------- beginning of ", Text, ""),                              // logcat's buffers

	// Databases
	newLayout("{number}:{word} {stamp} {sign} ", Text, ""),    // Redis
	newLayout("{number}:signal-handler ({stamp}) ", Text, ""), // Redis, as it stops
	newLayout("{yy}{MM}{dd}{_}{time} mysqld_safe ", Text, ""),
	newLayout("# Time: {yy}{MM}{dd}{_}{time}{end}", Text, "mysql_slow"),        // MariaDB
	newLayout("# Time: {stamp}{end}", Text, "mysql_slow"),                      // MySQL
	newLayout("# User@Host: ", Text, "mysql_slow"),                             // a further query in the same second
	newLayout("{word}, Version: {any} started with:{end}", Text, "mysql_slow"), // the slow log's first line
	newLayout("{L}{yy}{MM}{dd} {time}{UTC} {number} ", Text, ""),               // CockroachDB

	// Operating systems, machines and devices
	newLayout("[{pad}{number}.{number}] ", Text, ""),                  // dmesg
	newLayout("type={word} msg=audit({stamp}:{number}):", Logfmt, ""), // Linux's audit log
	newLayout("node={word} type={word} msg=audit({stamp}:{number}):", Logfmt, ""),
	newLayout("update-alternatives {stamp}: ", Text, ""),
	newLayout("Start-Date: {stamp}{end}", Text, ""), // apt
	newLayout("Log started: {stamp}{end}", Text, ""),
	newLayout("{word} {stamp} {yyyy}.{MM}.{dd} {word} {word} {word} RAS {word} {level} ", Text, ""), // Blue Gene, after an alert's label
	newLayout("{word} {stamp} {yyyy}.{MM}.{dd} ", Text, ""),                                         // other supercomputers
	newLayout("{number}: {stamp}: %", Text, ""),                                                     // Cisco, with sequence numbers

	// Languages and their logging libraries
	newLayout("{L}{MM}{dd} {time} ", Text, "klog"),
	newLayout("{L}{yyyy}{MM}{dd} {time} ", Text, "klog"),          // glog
	newLayout("{yy}/{MM}/{dd} {time} {level} {word}: ", Text, ""), // Spark and Hadoop's tools
	newLayout("{yyyy}{MM}{dd}{time} {level} ", Text, ""),
	newLayout("{level}{_}| {any}| {stamp} |", Text, ""), // the Java Service Wrapper
	newLayout("STATUS | {any}| {stamp} |", Text, ""),
	newLayout("{number}.{number}: [", Text, ""),                           // the garbage collector of Java 8
	newLayout("{L}, [{stamp} #{number}]{_}{level} -- ", Text, ""),         // Ruby's Logger
	newLayout("Started {word} \"{any}\" for {word} at {stamp}", Text, ""), // Rails in development
	newLayout("{level}: {word}[{number}]{end}", Text, ""),                 // .NET's console logger
	newLayout("={level} REPORT==== {stamp} ", Text, ""),                   // Erlang
	newLayout("={word} REPORT==== {stamp} ", Text, ""),
	newLayout("PHP {level} error: ", Crash, ""), // PHP on standard error
	newLayout("PHP Parse {level}: ", Crash, ""),
	newLayout("PHP {level}: ", Text, ""),
	newLayout("Warning: ", Text, ""),
	newLayout("{word}:{number}: {word}Warning: ", Text, ""), // Python's warnings
	newLayout("({word}:{number}) {any}Warning: ", Text, ""), // Node's warnings
	newLayout("npm {level} ", Text, ""),
	newLayout("npm {level}! ", Text, ""),

	// Other programs
	newLayout("[{MM}.{dd} {time}] {any}.exe ", Text, ""),               // Proxifier
	newLayout("    {stamp} [{level}] ", Text, ""),                      // Consul and Nomad indent every record
	newLayout("#Software: ", Text, ""),                                 // the directives that open a W3C log
	newLayout("[{number}:{number}:{MM}{dd}/{time}:{level}:", Text, ""), // Chromium
	newLayout("{pad}{number}:{yyyy}{MM}{dd}:{time} ", Text, ""),        // Zabbix
}

// paddedStarts are the indented lines on which layouts are tried. Trying them on each frame of a trace would be slow.
var paddedStarts = anyOf("{_}{number}", " {method} ")

var commonLog, commonLogStart = compile("{word} - {word} [{stamp}] \""), compile("{word} - {word} [{number}/{word}/{number}:")

// readCommonLog takes the usual access line. It is so frequent that it is tried before the scanner, which would fail on it.
func (s *scanner) readCommonLog() bool {
	if gap := bytes.IndexByte(s.line, ' '); gap < 0 || !hasPrefix(s.line[gap:], " - ") {
		return false
	}
	h := Header{Kind: Access, Preset: "nginx_access", Stamp: Stamp{Certainty: Doubtful}}
	if (s.brief && commonLogStart.match(s.line, &h) >= 0) || commonLog.match(s.line, &h) >= 0 {
		h.Stamp.settle(true)
		s.Header = h
	}
	return s.Kind == Access
}

// lateLevels follow a stamp, in headers where the scanner takes them for the message.
var lateLevels = anyOf("] PHP {level} error: ", "] PHP Parse {level}: ", "] PHP {level}: ", " {L} {word}: ", ": {L} {word}] ")

func (s *scanner) tryLayouts() {
	present := marksIn(s.line)
	for i := range layouts {
		l := &layouts[i]
		if !present.include(l.needs) || !l.template.mayFit(s.line) {
			continue
		}
		h := Header{Kind: l.kind, Preset: l.preset}
		if l.template.match(s.line, &h) >= 0 {
			h.Stamp.settle(true) // The layout is as good a proof as a level.
			s.Header = h
			return
		}
	}
	switch {
	case s.Kind != Plain:
	case crashes.fit(s.line):
		s.Kind = Crash
	case present.firstWord&markOf['='] != 0 && isLogfmt(s.line):
		s.Kind = Logfmt
	}
}

// w3cColumns follow the date and time in the usual W3C extended logs.
var w3cColumns = anyOf(
	" {word} {method} {word} {word} {number} {word} {address} ", // IIS
	" W3SVC{number} ",
	" {address} {word} {address} {number} {method} ",               // IIS before version 6
	" {address} {number} {address} {number} {word} {word} {word} ", // its errors, from HTTP.sys
	"\t{word}\t{number}\t{address}\t{method}\t",                    // CloudFront
)

// tryW3C finds the one usual format whose times are in UTC without saying so.
func (s *scanner) tryW3C() {
	if s.afterStamp != nil && len(s.line)-len(s.afterStamp) == len("2006-01-02 15:04:05") && s.line[len("2006")] == '-' && w3cColumns.fit(s.afterStamp) {
		s.Kind, s.Level = Access, nil
		s.Stamp.implyUTC()
	}
}

var (
	jsonStarts = anyOf(`{"`, `{ "`)
	priority   = anyOf("<{number}>")
	// A program's number makes a syslog tag plain to see. Without one, any two words and a colon would fit.
	numberedTag = anyOf(" {name} {name}[{number}]:", " {name} {name}[{number}] ")
	haproxyTag  = anyOf(" {word} haproxy[")
	bareTag     = anyOf(" {name} {name}: ", " {name} {name}:{end}", " {name} {name}.{level} ")
)

// syslogPreset names the preset for a line with a syslog header, or gives "". It takes the line's stamp and what follows that.
func syslogPreset(s *Stamp, rest []byte) string {
	traditional := s.year == 0 && s.month > 0 && s.Certainty == Sure
	rsyslog := s.fractionWidth == 6 && len(s.zone) == len("+00:00")
	switch {
	case (traditional || len(s.zone) > 0) && numberedTag.fit(rest):
		if haproxyTag.fit(rest) {
			return "haproxy"
		}
		return "syslog"
	case (traditional || rsyslog) && bareTag.fit(rest):
		return "syslog"
	}
	return ""
}

// sequels are what PostgreSQL writes under a message, each with the time again.
var sequels = func() (all templates) {
	for label := range strings.FieldsSeq("DETAIL HINT QUERY CONTEXT LOCATION BACKTRACE STATEMENT") {
		all = append(all, anyOf(" [{word}] "+label+":  ", " [{word}] {word} "+label+":  ")...)
	}
	return all
}()

func isSequel(afterStamp []byte) bool {
	return hasPrefix(afterStamp, " [") && is(byteAt(afterStamp, 2), digit) && sequels.fit(afterStamp)
}

// presetHints are what follows the stamp in the formats that have a preset.
var presetHints = []struct {
	afterStamp templates
	preset     string
}{
	{anyOf(" [{level}] {number}#{number}: "), "nginx_error"},
	{anyOf("{_}{level} {number} --- ", "{_}{level} [{word}] {number} --- "), "spring_boot"},
	{anyOf(" [{word}] {word}:  ", " [{word}] {word} {word}:  "), "postgresql"},
}

var apacheError = anyOf("[{name} {MMM}{_}{d} {time} {yyyy}] [")

// presetOf names the preset for a text record, or gives "".
func presetOf(line, afterStamp []byte) string {
	if hasPrefix(afterStamp, "]") {
		if is(line[1], upper) && apacheError.fit(line) {
			return "apache_error"
		}
		return ""
	}
	for _, hint := range presetHints {
		if hint.afterStamp.fit(afterStamp) {
			return hint.preset
		}
	}
	return ""
}

// Presets lists the names that Header.Preset may have.
func Presets() []string {
	names := []string{"syslog", "apache_error"}
	for _, l := range layouts {
		names = append(names, l.preset)
	}
	for _, hint := range presetHints {
		names = append(names, hint.preset)
	}
	slices.Sort(names)
	return slices.Compact(names)[1:] // The first is "".
}

var recordKeys = []string{"time=", "ts=", "t=", "timestamp=", "level=", "lvl=", "at=", "msg=", "message="}

// isLogfmt wants pairs from the start of the line: two if one is a record's usual key, or else three.
func isLogfmt(line []byte) bool {
	enough := 3
	for pairs := 0; pairs < enough; pairs++ {
		key := bytes.IndexAny(line, "= \"(")
		if key < 1 || line[key] != '=' || (!is(line[0], letter) && line[0] != '@' && line[0] != '_') {
			return false
		}
		if prefixWidth(line, recordKeys) > 0 {
			enough = 2
		}
		line = line[key+1:]
		line = line[valueWidth(line):]
		line = line[span(line, space):]
	}
	return true
}

func valueWidth(text []byte) int {
	if !hasPrefix(text, `"`) {
		return wordWidth(text, nil)
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}

// twoLineHeaders are records whose second line would otherwise begin one of its own.
var twoLineHeaders = []struct{ first, second templates }{
	{anyOf("{MMM} {d}, {yyyy} {time} {word}{end}", "{MMM} {d}, {yyyy} {time} {word} {word}{end}"), anyOf("{level}: ", "{level}:{end}")}, // java.util.logging
	{anyOf("# Time: "), anyOf("# User@Host: ")},
}

func isSecondLine(line, previous []byte) bool {
	for _, h := range twoLineHeaders {
		if h.second.fit(line) && h.first.fit(previous) {
			return true
		}
	}
	return false
}
