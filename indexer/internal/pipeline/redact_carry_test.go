package pipeline

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

const (
	wholeSSN = `redact: {pattern: '^\d{3}-\d\d-\d{4}$', replacement: '*'}`
	keepLine = `set: {line: '{message}'}`
)

func redactedField(t *testing.T, s *stream, line, field string) any {
	t.Helper()
	var fields map[string]any
	if err := json.Unmarshal([]byte(s.document(line)), &fields); err != nil {
		t.Fatal(err)
	}
	return fields[field]
}

func TestASecretOfOneFieldIsHiddenInTheLineThatItCameFrom(t *testing.T) {
	by := func(pattern string) string { return `redact: {pattern: '` + pattern + `', replacement: '*'}` }
	for name, c := range map[string]struct{ steps, line, field, want string }{
		"logfmt":       {"logfmt, " + wholeSSN, "ssn=123-45-6789 a=b", "message", "ssn=* a=b"},
		"json":         {"json, " + wholeSSN, `{"ssn":["123-45-6789"]}`, "message", `{"ssn":["*"]}`},
		"said again":   {"json, " + wholeSSN, `{"ssn":"123-45-6789","msg":"no123-45-6789"}`, "message", "no*"},
		"a copy":       {keepLine + ", logfmt, " + wholeSSN, "ssn=123-45-6789", "line", "ssn=*"},
		"a key":        {"json, " + wholeSSN, `{"123-45-6789":1}`, "message", `{"*":1}`},
		"one anchor":   {"logfmt, " + by(`^sk-(?P<s>\w+)`), "a=sk-abcdef.b", "message", "a=sk-*.b"},
		"word bounds":  {`regex: 'id(?P<id>\d+)', ` + by(`\b\d{8}\b`), "id12345678", "message", "id*"},
		"line's start": {`set: {line: 'was {message}'}, ` + by(`^\d{8}`), "12345678 in", "line", "was * in"},
		"failed":       {"json, " + wholeSSN, `{"ssn":"123-45-6789","n":9123-45-6789,`, "message", `{"ssn":"*","n":9*,`},

		"JSON escapes": {"json, " + by(`^s:.*`), `{"a":"s:\"\u00C9\/\ud83d\ude00\n\\","b":1}`, "message", `{"a":"*\n\\","b":1}`},
		"a backslash":  {"json, " + by(`^s:.*`), `{"a":"s:100%25\\","b":1}`, "message", `{"a":"*","b":1}`},
		"JSON in JSON": {keepLine + ", json, json: {field: in}, " + by(`^s:.*`), `{"in":"{\"a\":\"s:\\u0041\\\"b\"}"}`, "line", `{"in":"{\"a\":\"*\"}"}`},
		"CSV quotes":   {"csv: [a, b], " + by(`^s:.*`), `1,"s:a""bc"`, "message", `1,"*"`},
		"a preset":     {"json, redact: email", `{"to":"kim@example\u002ecom"}`, "message", `{"to":"[REDACTED]"}`},
		"a column":     {"csv: [user, password], redact: token", "abcd,abc", "message", "abcd,[REDACTED]"},

		"URL":            {"logfmt, urldecode: q, " + by(`é \d+`), "q=a%C3%A9%201234!", "message", "q=a*!"},
		"lower case":     {"logfmt, lowercase: k, " + by(`^sk-[a-z]+$`), "k=SK-Abc n=1", "message", "k=* n=1"},
		"made by edit":   {"logfmt, replace: {field: n, pattern: '-', replacement: ''}, " + by(`^\d{9}$`), "n=123-45-6789", "message", "n=*"},
		"undone by edit": {"logfmt, replace: {field: n, pattern: '-', replacement: ''}, " + wholeSSN, "n=123-45-6789", "message", "n=*"},
		"line edited":    {"logfmt, replace: {field: message, pattern: '-', replacement: '_'}, " + wholeSSN, "n=123-45-6789 a=b", "message", "n=* a=b"},

		"removed":        {"json, remove: user, " + wholeSSN, `{"user":{"ssn":["123-45-6789"]}}`, "message", `{"user":{"ssn":["*"]}}`},
		"column removed": {"csv: [user, password], remove: password, redact: token", "kim,hunter2", "message", "kim,[REDACTED]"},
		"column renamed": {"csv: [user, password], rename: {password: pw}, redact: token", "kim,hunter2", "pw", "[REDACTED]"},
		"overwritten":    {"csv: [user, password], set: {password: hidden}, redact: token", "kim,hunter2", "message", "kim,[REDACTED]"},
		"renamed onto":   {"logfmt, rename: {a: ssn}, " + wholeSSN, "ssn=123-45-6789 a=b", "message", "ssn=* a=b"},
		"converted":      {"logfmt, convert: {n: long}, " + by(`^\d{9}$`), "n=012345678", "message", "n=*"},
		"plain, removed": {"csv: [user, password], remove: user, redact: token", "karl,hunter2", "message", "karl,[REDACTED]"},
		"a placeholder":  {"csv: [password, note], redact: token", `-,"a-b ""c"" - d"`, "note", `a-b "c" - d`},

		"very short":       {`regex: 'pin=(?P<pin>\d)', ` + by(`^\d$`), "10.0.0.7 pin=7 try 7 of 17", "message", "10.0.0.7 pin=* try 7 of 17"},
		"very short, copy": {keepLine + `, regex: 'pin=(?P<pin>\d)', ` + by(`^\d$`), "pin=7 in 17ms", "line", "pin=* in 17ms"},
		"short":            {`regex: 'pin=(?P<pin>\d+)', ` + by(`^\d{4}$`), "pin=4821 sent 4821 to 148210", "message", "pin=* sent * to 148210"},
		"short, in a word": {`set: {line: 'was {message}'}, regex: 'pin(?P<pin>\d+)', ` + by(`^\d{4}$`), "pin4821", "line", "was pin*"},
		"no secret":        {"logfmt, " + wholeSSN, "a=x123-45-6789", "message", "a=x123-45-6789"},
	} {
		t.Run(name, func(t *testing.T) {
			s := bind(t, load(t, "[{steps: ["+c.steps+"]}]", Options{}), "app")
			if got := redactedField(t, s, c.line, c.field); got != c.want {
				t.Errorf("%s is %v, want %s", c.field, got, c.want)
			}
		})
	}
}

func TestAnEventWithManySecretsKeepsNoneAndTheNextKnowsNone(t *testing.T) {
	s := bind(t, load(t, "[{steps: [json, "+wholeSSN+"]}]", Options{}), "app")
	var numbers []string
	for i := range 300 {
		numbers = append(numbers, fmt.Sprintf(`"123-45-%04d"`, i))
	}
	document := s.document(`{"all":[` + strings.Join(numbers, ",") + `]}`)
	if all := document + string(s.AppendMisfit(nil, "why")); strings.Contains(all, "123-45") {
		t.Errorf("a secret is left in %s", all)
	}
	if got := redactedField(t, s, `{"msg":"part 123-45-0001"}`, "message"); got != "part 123-45-0001" {
		t.Errorf("the next message is %v", got)
	}
}

func TestStoredRulesOfVersion2RedactAsTheyDid(t *testing.T) {
	const text = `{"version":2,"pipelines":[{"steps":[{"steps":[{"logfmt":{}},{"redact":{"pattern":["^\\d{8}$"]}}]}]}]}`
	set, err := Restore([]byte(text), Options{})
	if err != nil {
		t.Fatal(err)
	}
	s := bind(t, set, "app")
	for field, want := range map[string]string{"n": "[REDACTED]", "message": "n=12345678"} {
		if got := redactedField(t, s, "n=12345678", field); got != want {
			t.Errorf("%s is %v, want %s", field, got, want)
		}
	}
}
