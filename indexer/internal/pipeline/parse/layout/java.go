package layout

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// conversions are those of log4j, log4j2, logback and Spring Boot that stand for one value.
var conversions = byEachName(map[string]piece{
	"p le level":              level,
	"c lo logger":             {field: "log.logger", pattern: word},
	"m msg message":           {field: message, pattern: `(?s:.*?)`},
	"t tn thread threadName":  {field: "process.thread.name", pattern: anything},
	"tid":                     {pattern: `(?:(?P<process.thread.id:long>\d+)|TID: ?(?:N/A|(?P<trace.id>[\w.]+)))`}, // log4j2's, or SkyWalking's
	"applicationName":         {pattern: `(?:\[(?P<service.name>[^\s\]][^\]]*)\] )?`},
	"esb":                     {pattern: `(?:\[[^\s\]][^\]]*\] )?`},
	"T threadId":              {field: "process.thread.id:long", pattern: `\d+`},
	"tp threadPriority":       {field: "process.thread.priority:long", pattern: `\d+`},
	"pid processId":           {field: "process.pid:long", pattern: `\d+`},
	"C class":                 {field: "log.origin.class", pattern: `[^\s:]*?`},
	"M method":                {field: "log.origin.function", pattern: `[^\s.]*?`},
	"F file":                  {field: "log.origin.file.name", pattern: word},
	"L line":                  {pattern: `(?:(?P<log.origin.file.line:long>\d+)|\?|-\d)?`},
	"l location":              {field: "log.origin.location", pattern: `\S*?(?:\([^)\n]*\))?`},
	"r relative":              {field: "process.uptime_ms:long", pattern: `\d+`},
	"sn sequenceNumber lsn":   {field: "event.sequence:long", pattern: `\d+`},
	"u uuid":                  {field: "event.id", pattern: `[\da-fA-F-]+`},
	"x NDC":                   {field: "log.ndc", pattern: anything},
	"marker markerSimpleName": {field: "log.marker", pattern: anything},
	"cn contextName":          {field: "service.name", pattern: anything},
	"node_name":               {field: "service.node.name", pattern: anything},
	"N nano":                  {pattern: `-?\d+`},
	"n":                       {text: "\n"},
	"fqcn endOfBatch property K map MAP kvp maskedKvp correlationId applicationGroup repeat":                                                     {pattern: anything},
	"ex exception throwable xEx xException xThrowable rEx rException rThrowable rootException wEx wex nopex nopexception exceptionAsJson caller": {},
})

// jbossConversions are those of WildFly, Keycloak and Quarkus that the others lack or give another meaning.
var jbossConversions = byEachName(map[string]piece{
	"s":       conversions["m"],
	"e E K z": {}, // the trace, a colour, and the zone of the times that follow
	"P":       {field: level.field, pattern: `\pL+`, strict: levels},
	"h H":     {field: "host.hostname", pattern: word},
	"N":       {field: "process.name", pattern: anything},
	"i":       conversions["pid"],
	"k":       {pattern: word},
})

// jbossMessage finds a conversion that only those programs have.
var jbossMessage = regexp.MustCompile(`(?:^|[^%])%[-\d.]*[seEhHi]\b`)

var (
	colours = strings.Fields(`highlight style clr black red green yellow blue magenta cyan white gray
		boldRed boldGreen boldYellow boldBlue boldMagenta boldCyan boldWhite`)
	wrappers  = strings.Fields("replace enc encode maxLen maxLength equals equalsIgnoreCase")
	optionals = strings.Fields("notEmpty varsNotEmpty variablesNotEmpty")
	contexts  = strings.Fields("X mdc MDC")
	dates     = strings.Fields("d date")
	javaNames = slices.Concat(slices.Sorted(maps.Keys(conversions)), colours, wrappers, optionals, contexts, dates)
)

func byEachName(pieces map[string]piece) map[string]piece {
	each := map[string]piece{}
	for names, p := range pieces {
		for name := range strings.FieldsSeq(names) {
			each[name] = p
		}
	}
	return each
}

type javaReader struct {
	rest     string
	coloured bool
	depth    int
	jboss    bool
	zone     string // that JBoss's %z has named
}

func (r *javaReader) all() ([]piece, error) { return r.until(0) }

// until reads up to and over closing, or with 0 to the end.
func (r *javaReader) until(closing byte) ([]piece, error) {
	r.depth++
	if r.depth > 20 {
		return nil, errors.New("the layout nests more than 20 deep")
	}
	defer func() { r.depth-- }()
	var pieces []piece
	for r.rest != "" {
		if closing != 0 && r.rest[0] == closing {
			r.rest = r.rest[1:]
			return pieces, nil
		}
		next, err := r.next()
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, next...)
	}
	if closing != 0 {
		return nil, fmt.Errorf("the layout lacks a closing %c", closing)
	}
	return pieces, nil
}

var (
	conversion = regexp.MustCompile(`^%(-?\d*)(?:\.-?\d+)?([A-Za-z_]*)`)
	javaText   = regexp.MustCompile(`^(?:\\[nrt()%\\]|%%|[^%$\\)]+|(?s:.))`)
	escapes    = map[string]string{`\n`: "\n", `\r`: "", `\t`: "\t", `\(`: "(", `\)`: ")", `\%`: "%", `\\`: `\`, "%%": "%"}
)

func (r *javaReader) next() ([]piece, error) {
	if strings.HasPrefix(r.rest, "${") {
		r.rest = r.rest[1:]
		return r.property()
	}
	if r.rest[0] == '%' && !strings.HasPrefix(r.rest, "%%") {
		return r.conversion()
	}
	text := javaText.FindString(r.rest)
	r.rest = r.rest[len(text):]
	if plain, escaped := escapes[text]; escaped {
		text = plain
	}
	return []piece{{text: text}}, nil
}

// springDefaults are what Spring Boot gives the variables of its layouts, unless a program sets them.
var springDefaults = map[string]string{
	"LOG_LEVEL_PATTERN": "%5p", "LOG_EXCEPTION_CONVERSION_WORD": "%wEx", "LOG_DATEFORMAT_PATTERN": "ISO8601",
}

// variable takes logback's name:-default, Spring's name:default and log4j2's sys:name:-default.
var variable = regexp.MustCompile(`^(?s:(?:sys:|env:|spring:|ctx:)?([^:]*)(?::-?(.*))?)$`)

func defaultOf(reference string) string {
	m := variable.FindStringSubmatch(reference)
	if _, afterDash, found := strings.Cut(reference, ":-"); found {
		m[2] = afterDash
	}
	return cmp.Or(m[2], springDefaults[m[1]])
}

// property reads ${name:-default}. Only a default with conversions in it says what will stand there.
func (r *javaReader) property() ([]piece, error) {
	body, err := r.option()
	fallback := defaultOf(body)
	switch {
	case strings.Contains(fallback, "%"):
		return r.inside(fallback)
	case strings.TrimSpace(fallback) != "":
		return []piece{{pattern: `(?:` + regexp.QuoteMeta(fallback) + `|.*?)`}}, err
	}
	return []piece{{pattern: anything}}, err
}

func (r *javaReader) inside(format string) ([]piece, error) {
	rest := r.rest
	r.rest = format
	pieces, err := r.until(0)
	r.rest = rest
	return pieces, err
}

// option reads {…}, in which braces nest.
func (r *javaReader) option() (string, error) {
	depth := 0
	for i := range len(r.rest) {
		switch r.rest[i] {
		case '{':
			depth++
		case '}':
			depth--
		}
		if depth == 0 {
			body := r.rest[1:i]
			r.rest = r.rest[i+1:]
			return body, nil
		}
	}
	return "", errors.New("the layout lacks a closing }")
}

func (r *javaReader) conversion() (pieces []piece, err error) {
	m := conversion.FindStringSubmatch(r.rest)
	width, name := m[1], knownPrefix(m[2])
	r.rest = r.rest[len(m[0])-len(m[2])+len(name):]
	if name == "esb" {
		r.rest = strings.TrimPrefix(r.rest, "()")
	}
	wraps := slices.Contains(colours, name) || slices.Contains(wrappers, name)
	grouped := (wraps || name == "") && strings.HasPrefix(r.rest, "(")
	if grouped {
		r.rest = r.rest[1:]
		pieces, err = r.until(')')
	}
	var options []string
	for err == nil && strings.HasPrefix(r.rest, "{") && name != "n" {
		options = append(options, "")
		options[len(options)-1], err = r.option()
	}
	r.coloured = r.coloured || slices.Contains(colours, name)
	if err == nil && !grouped {
		pieces, err = r.expand(name, append(options, "", ""))
	}
	if cut := strings.Contains(m[0], "."); cut && len(pieces) == 1 && pieces[0].strict != "" {
		pieces[0].strict = cutLevel
	}
	if strings.Trim(width, "-") != "" && len(pieces) > 0 {
		pieces = pad(pieces, width)
	}
	return pieces, err
}

// knownPrefix lets text follow a conversion directly, as in %rms, but not a word hide a misspelling.
func knownPrefix(name string) string {
	if known, ok := map[string]string{"rms": "r", "relativems": "relative", "nms": "n"}[name]; ok {
		return known
	}
	if known, rest, _ := strings.Cut(name, "_"); rest == "" && known != "" {
		return known
	}
	return name
}

func pad(pieces []piece, width string) []piece {
	width, right := strings.CutPrefix(width, "-")
	switch {
	case len(pieces) == 1 && !pieces[0].fixed():
		pieces[0].padLeft, pieces[0].padRight = !right, right
		pieces[0].width, _ = strconv.Atoi(width) // none is 0
		return pieces
	case right:
		return append(pieces, piece{pattern: " *"})
	}
	return slices.Insert(pieces, 0, piece{pattern: " *"})
}

func (r *javaReader) expand(name string, options []string) ([]piece, error) {
	known, isKnown := conversions[name]
	own, isOwn := jbossConversions[name]
	switch {
	case r.jboss && isOwn:
		r.coloured = r.coloured || name == "K"
		if name == "z" {
			r.zone = options[0]
		}
		return []piece{own}, nil
	case isKnown:
		if known.field == level.field && options[0] != "" {
			known.pattern, known.strict = `\S+?`, "" // the options rename levels
		}
		return []piece{known}, nil
	case slices.Contains(dates, name):
		format, err := javaDate(options[0], cmp.Or(options[1], r.zone))
		return []piece{{time: format}}, err
	case slices.Contains(contexts, name):
		return []piece{context(options[0])}, nil
	case slices.Contains(colours, name) || slices.Contains(wrappers, name):
		return r.inside(options[0])
	case slices.Contains(optionals, name):
		inner, err := r.inside(options[0])
		return []piece{{pattern: "(?:" + join(inner) + ")?"}}, err
	case strings.HasSuffix(name, "Exception") || strings.HasSuffix(name, "Throwable"): // a plug-in that writes the trace
		return nil, nil
	case strings.Contains(name, "_"): // a program's own plug-in
		return []piece{{field: name, pattern: anything}}, nil
	case name == "":
		return nil, errors.New("a % in the layout has no conversion after it; write %% for the sign itself")
	}
	return nil, fmt.Errorf("%w (write a program's own conversion as %%X{%s})", config.Unknown("conversion", name, javaNames), name)
}

var tracing = map[string]string{
	"traceid": "trace.id", "trace_id": "trace.id", "trace.id": "trace.id", "x-b3-traceid": "trace.id",
	"spanid": "span.id", "span_id": "span.id", "span.id": "span.id", "x-b3-spanid": "span.id", "transaction.id": "transaction.id",
}

func context(option string) piece {
	key, _, _ := strings.Cut(strings.TrimSpace(option), ":-")
	if key == "" || strings.Contains(key, ",") {
		return piece{field: "mdc:pairs", pattern: `\{.*?\}|.*?`}
	}
	return piece{field: cmp.Or(tracing[strings.ToLower(key)], "mdc."+fieldKey(key)), pattern: anything}
}

var namedDates = map[string]string{
	"ABSOLUTE": "HH:mm:ss,SSS", "ABSOLUTE_MICROS": "HH:mm:ss,nnnnnn", "ABSOLUTE_NANOS": "HH:mm:ss,nnnnnnnnn",
	"ABSOLUTE_PERIOD": "HH:mm:ss.SSS", "COMPACT": "yyyyMMddHHmmssSSS", "DATE": "dd MMM yyyy HH:mm:ss,SSS",
	"DATE_PERIOD": "dd MMM yyyy HH:mm:ss.SSS", "ISO8601_BASIC": "yyyyMMdd'T'HHmmss,SSS", "ISO8601_BASIC_PERIOD": "yyyyMMdd'T'HHmmss.SSS",
	"UNIX": "unix", "UNIX_MILLIS": "unix_ms", "US_MONTH_DAY_YEAR2_TIME": "dd/MM/yy HH:mm:ss.SSS", "US_MONTH_DAY_YEAR4_TIME": "dd/MM/yyyy HH:mm:ss.SSS",
}

// logbackZone is the second argument of %d{pattern, zone, locale}.
var logbackZone = regexp.MustCompile(`^(.*?),\s*["']?((?:UTC|GMT|CET|EET|[A-Z][a-z]+/|US/)[\w/+:-]*)["']?\s*(?:,[^,]*)?$`)

func javaDate(pattern, zone string) (timestamp.Format, error) {
	if m := logbackZone.FindStringSubmatch(pattern); m != nil {
		pattern, zone = m[1], m[2]
	}
	if reference, isVariable := strings.CutPrefix(pattern, "${"); isVariable {
		pattern = defaultOf(strings.TrimSuffix(reference, "}"))
		if pattern == "" {
			return nil, errors.New("the time's format is a variable with no default; write the format in its place")
		}
	}
	format, err := timestamp.ISO8601, error(nil)
	pattern = strings.Trim(pattern, `" `)
	switch {
	case namedDates[pattern] != "":
		format, err = timestamp.Compile(namedDates[pattern])
	case pattern != "" && pattern != "STRICT" && !strings.HasPrefix(pattern, "ISO8601") && !strings.HasPrefix(pattern, "DEFAULT"):
		format, err = timestamp.Java(pattern)
	}
	if err != nil || zone == "" {
		return format, err
	}
	return format.In(strings.TrimSpace(zone))
}
