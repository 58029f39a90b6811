package layout

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
)

// attributes are those of Python's LogRecord.
var attributes = map[string]piece{
	"levelname":       level,
	"levelno":         {field: "event.severity:long", pattern: `\d+`},
	"name":            {field: "log.logger", pattern: word},
	"message":         conversions["m"],
	"msg":             conversions["m"],
	"filename":        conversions["F"],
	"pathname":        {field: "log.origin.file.path", pattern: anything},
	"module":          {field: "log.origin.module", pattern: word},
	"funcName":        conversions["M"],
	"lineno":          {field: "log.origin.file.line:long", pattern: `\d+`},
	"process":         conversions["pid"],
	"processName":     {field: "process.name", pattern: anything},
	"thread":          conversions["T"],
	"threadName":      conversions["t"],
	"taskName":        {field: "process.task.name", pattern: anything},
	"relativeCreated": {field: "process.uptime_ms:double", pattern: `[\d.]+`},
	"levelprefix":     {pattern: `(?P<log.level>[A-Z]+): *`}, // uvicorn's
	"log_color":       {},                                    // colorlog's
	"reset":           {},
	"msecs":           {time: timestamp.Milliseconds},
}

var (
	percentStyle = regexp.MustCompile(`%\((\w+)\)([-#0 +]*\d*)(?:\.\d+)?[a-z]|%%|[^%]+|%`)
	braceStyle   = regexp.MustCompile(`\{(\w+)(?:![rsa])?(?::([^}.]*)[^}]*)?\}|\{\{|\}\}|[^{}]+|[{}]`)
)

func python(format, dateFormat string) (pieces []piece, err error) {
	times := map[string]timestamp.Format{"asctime": timestamp.ISO8601, "created": timestamp.Epoch}
	if dateFormat != "" {
		times["asctime"], err = timestamp.Compile(dateFormat)
		if err != nil {
			return nil, err
		}
	}
	style := braceStyle
	if strings.Contains(format, "%(") {
		style = percentStyle
	} else {
		format = strings.ReplaceAll(format, "${", "{") // the $ style
	}
	for _, m := range style.FindAllStringSubmatch(format, -1) {
		text, name, width := m[0], m[1], m[2]
		p, known := attributes[name]
		switch {
		case name == "" && (text == "%%" || (style == braceStyle && (text == "{{" || text == "}}"))):
			p = piece{text: text[1:]}
		case name == "":
			p = piece{text: text}
		case times[name] != nil:
			p = piece{time: times[name]}
		case !known:
			p = piece{field: "extra." + name, pattern: anything}
		}
		if p.strict != "" && strings.Contains(text, ".") {
			p.strict = cutLevel
		}
		if strings.ContainsAny(width, "123456789") && p.time == nil {
			p.width, _ = strconv.Atoi(strings.TrimLeft(width, "-<")) // another form is 0
			p.padLeft = !strings.ContainsAny(width, "-<")
			p.padRight = !p.padLeft || style == braceStyle
		}
		pieces = append(pieces, p)
	}
	return pieces, nil
}
