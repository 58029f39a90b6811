package pipeline

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// added gives what the steps add to a document: all but its time and origin, and its message only if that has changed.
func added(t testing.TB, steps, text string) string {
	t.Helper()
	s := bind(t, load(t, "[{steps: ["+steps+"]}]", Options{}), "app")
	if s.parse([]byte(text)) == "" {
		return "dropped"
	}
	var fields map[string]any
	if err := json.Unmarshal(s.AppendDocument(nil), &fields); err != nil {
		t.Fatal(err)
	}
	if s.Failure() != "" {
		return s.Failure()
	}
	for _, key := range []string{"@timestamp", "event", "host", "labels", "log"} {
		delete(fields, key)
	}
	if fields["message"] == text {
		delete(fields, "message")
	}
	return strings.TrimPrefix(fmt.Sprint(fields), "map")
}

type stepCase struct{ steps, text, want string }

func trySteps(t *testing.T, cases []stepCase) {
	t.Helper()
	for _, c := range cases {
		if got := added(t, c.steps, c.text); got != c.want {
			t.Errorf("%s on %.80q\ngot  %.200s\nwant %s", c.steps, c.text, got, c.want)
		}
	}
}

func TestLogfmtTakesCommasBetweenPairs(t *testing.T) {
	trySteps(t, []stepCase{
		{"logfmt", "type=LOGIN_ERROR, realm=shop, client=192.0.2.1", "[client:192.0.2.1 realm:shop type:LOGIN_ERROR]"},
		{"logfmt", `a="x, y", b="z",c=, d=4, msg="hi",`, "[a:x, y b:z c: d:4 message:hi]"},
		{"logfmt", "a=1; b=2;", "[a:1 b:2]"},
		{"logfmt", "list=a,b sep=, dn=cn=x,ou=y end=z,", "[dn:cn=x,ou=y end:z, list:a,b sep:,]"},
		{"logfmt", `a='x y' b=[1] a=2`, "[a:2 b:[1]]"},
	})
}

func TestKV(t *testing.T) {
	trySteps(t, []stepCase{
		{"kv", `a=1 b="x \"y\"" c='p q' d=(r s) to=<k@x> path="C:\new"`, `[a:1 b:x "y" c:p q d:r s path:C:\new to:k@x]`},
		{"kv: ", "IN=eth0 OUT= MAC=ab SYN n = 2", "[IN:eth0 MAC:ab OUT: n:2]"},
		{"kv", `a='tis b=[1]x c="open`, `[a:'tis b:[1]x c:"open]`},
		{"kv", "to=a, to=b, to=c, n=1", "[n:1 to:[a b c]]"},
		{"kv", "a=1\nb=2", "[a:1]"},
		{"kv", "no pairs", "step 1 (kv): the text has no key=value pair"},
		{"kv: {field_split: '&?', target: q}", "/p?a=1&b=x y&c=&d=e=f", "[q:map[a:1 b:x y c: d:e=f]]"},
		{"kv: {field_split: ',', value_split: ':'}", `first name: Kim Lee, at: 10:00 , "q": "a,b" `, "[at:10:00 first name:Kim Lee q:a,b]"},
		{"kv: {field_split: ', '}", "a=hello big world, b=2 c=3,d=4", "[a:hello big world b:2 c:3 d:4]"},
		{"kv: {value_split: ': '}", "a: 1 b: 10:00", "[a:1 b:10:00]"},
		{"kv: {value_split: '=>'}", "a=>1 b => 2", "[a:1 b:2]"},
		{"kv: {value_split: '=:'}", "a=1 b:2", "[a:1 b:2]"},
		{`kv: {field_split: '\t'}`, "a=text b\tt=2", "[a:text b t:2]"},
		{`kv: {field_split: '\|'}`, `a=C:\x||b=2`, `[a:C:\x b:2]`},
		{`kv: {field_split: '\n', value_split: ':'}`, "Host: a b\nAccept: */*", "[Accept:*/* Host:a b]"},
		{"kv: {field_split: '¦', value_split: '→'}", "a→é¦b→2", "[a:é b:2]"},
		{`kv: {field_split_pattern: ' and |;;', value_split_pattern: '::+'}`, "a::1:2 x and b:::3;4;;c::", "[a:1:2 x b:3;4 c:]"},
		{`kv: {quotes: '', include_brackets: false}`, `a="1" b=[2]`, `[a:"1" b:[2]]`},
		{`kv: {trim_key: '<>', trim_value: '\[\]!', prefix: x_, exclude_keys: b}`, "<a>=1]! b=2", "[x_a:1]"},
		{"kv: {include_keys: [a, c]}", "a=1 b=2", "[a:1]"},
		{"kv", "a=( " + strings.Repeat("a=( ", 15_000) + ")x", "[a:[" + strings.Repeat("( ", 15_000) + "(]]"},
	})
}

func FuzzPairs(f *testing.F) {
	f.Add(`a=1, b="x\" y" c = [2] a=>'3'&d:4;;e`)
	var streams []*stream
	for _, step := range []string{
		"logfmt", "kv", "kv: {field_split: ', ', value_split: '=>'}", "kv: {field_split: '&', value_split: ' ', target: t}",
		"kv: {field_split_pattern: ';+', value_split_pattern: ' *:+'}", `urldecode: message, replace: {pattern: '(a)|\b', replacement: '$1$0'}`,
	} {
		streams = append(streams, bind(f, load(f, "[{steps: ["+step+"]}]", Options{}), "app"))
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range streams {
			if got := s.document(text); !json.Valid([]byte(got)) || !uniqueKeys(json.NewDecoder(strings.NewReader(got))) || got != s.document(text) {
				t.Fatalf("unsound: %s", got)
			}
		}
	})
}

func TestEditsOfText(t *testing.T) {
	trySteps(t, []stepCase{
		{`replace: {pattern: '\s+', replacement: ' '}`, "a  b\t c", "[message:a b c]"},
		{`replace: {pattern: ',', replacement: ''}`, ",a,b", "[message:ab]"},
		{`replace: {pattern: '.+', replacement: ''}`, "ab", "[message:]"},
		{`replace: {pattern: '(\w+)@(?<at>\w+)', replacement: '$at\1 $${2}x $1x \k<at> $$ $0'}`, "k@h.", "[message:hk hx kx h $ k@h.]"},
		{`replace: {pattern: '(a)|(b)', replacement: '<$2>'}`, "ab", "[message:<><b>]"},
		{`replace: {pattern: '^|$', replacement: '|'}`, "ab", "[message:|ab|]"},
		{`replace: {pattern: '(?i)é', replacement: e}`, "É é", "[message:e e]"},
		{`replace: {pattern: 'x*', replacement: '-'}`, strings.Repeat("a", 300), "step 1 (replace): " + "the pattern matches too often for its kind; make it simpler, and let it match no empty text"},
		{`replace: {pattern: a, replacement: b}`, strings.Repeat("a", 3000), "[message:" + strings.Repeat("b", 3000) + "]"},
		{`json, replace: {field: [a, b, n], pattern: '1', replacement: x}`, `{"a":"1","b":["11",1],"n":1}`, "[a:x b:[xx 1] n:1]"},
		{"json, uppercase: [a, b], lowercase: c", `{"a":"get é","b":["x","y"],"c":["X"]}`, "[a:GET É b:[X Y] c:[x]]"},
		{"json, convert: {a: boolean}", `{"a":["yes","-","0"]}`, "[a:[true false]]"},
		{"urldecode: message", "a+b%20%C3%A9%2541 100% %zz%4", "[message:a b é%41 100% %zz%4]"},
		{"urldecode: message", "/c++/a%2Fb?q=x+y%21", "[message:/c++/a/b?q=x y!]"},
		{"append: {tags: slow}", "x", "[tags:[slow]]"},
		{"json, append: {tags: [b, '{n}', '{none}', 3], n: 2}", `{"tags":"a","n":1}`, "[n:[1 2] tags:[a b 3]]"},
		{"json, append: {tags: c}, append: {tags: d}", `{"tags":["a","b"]}`, "[tags:[a b c d]]"},
		{"json, append: {tags: c}", `{"tags":{"a":1}}`, "[tags:[c] tags_:map[a:1]]"},
	})
}

func TestStepsCannotGrowAnEventWithoutEnd(t *testing.T) {
	for _, step := range []string{"replace: {pattern: '.+', replacement: '$0$0$0'}, ", "set: {message: '{message}{message}'}, "} {
		if got := added(t, strings.Repeat(step, 50), "text"); !strings.Contains(got, "would be longer than") {
			t.Errorf("%s gave %.100s", step, got)
		}
	}
	list := `{"a":[` + strings.Repeat(`"x",`, 1000) + `"x"]}`
	if got := added(t, "json, replace: {field: a, pattern: x, replacement: "+strings.Repeat("y", 1000)+"}", list); !strings.Contains(got, "would be longer than") {
		t.Errorf("a list gave %.100s", got)
	}
}

func TestRedactionReachesWhatStepsMakeOfASecret(t *testing.T) {
	const capture = `redact: [token, email], regex: '=(?P<v>\S+)', `
	trySteps(t, []stepCase{
		{"redact: {pattern: ',', replacement: ''}", "a,b", "[message:ab]"},
		{capture + "uppercase: v", "password=abc", "[message:password=[REDACTED] v:[REDACTED]]"},
		{capture + "urldecode: v, append: {l: 'is {v}'}", "password=s%33cret", "[l:[is [REDACTED]] message:password=[REDACTED] v:[REDACTED]]"},
		{capture + "replace: {field: v, pattern: '@', replacement: ' at '}, uppercase: v", "to=kim@example.com", "[message:to=[REDACTED] v:[REDACTED]]"},
		{"redact: token, uppercase: message", "key ghp_" + strings.Repeat("a", 36), "[message:KEY [REDACTED]]"},
		{"redact: email, urldecode: message", "%6Bim%40example%2Ecom", "[message:[REDACTED]]"},
		{"redact: token, kv: {field_split: '|', value_split: '~'}", "password~abcdef|password~b c d e", "[message:password~[REDACTED]|password~[REDACTED] password:[[REDACTED] [REDACTED]]]"},
	})
}

func TestOneConditionAroundSeveralSteps(t *testing.T) {
	const branches = `logfmt, {if: a == 1, steps: [set: {a: 2}, {if: b == 1, steps: [set: {c: x}], else: [set: {c: y}]}, set: {d: x}], else: [set: {e: x}]}, set: {z: x}`
	trySteps(t, []stepCase{
		{branches, "a=1 b=1", "[a:2 b:1 c:x d:x z:x]"},
		{branches, "a=1", "[a:2 c:y d:x z:x]"},
		{branches, "a=3 b=1", "[a:3 b:1 e:x z:x]"},
		{"{if: {contains: x}, steps: [logfmt], else: [logfmt, json]}", "a=1", "step 1.else.2 (json): the text is not a JSON object"},
		{"logfmt, {if: a == 1, steps: [drop]}", "a=1", "dropped"},
		{"logfmt, {if: a == 1, drop: }", "a=2", "[a:2]"},
		{"logfmt, {if: a == 1, steps: [remove: a], else: [drop]}", "a=2", "dropped"},
		{"logfmt, {if: a == 1, steps: [remove: a], else: [drop]}", "words", "step 1 (logfmt): the text has no key=value pair"},
		{"logfmt, {if: a == 1, steps: [redact: email, remove: a]}, set: {message: '{to}'}", "a=1 to=k@x.org", "[message:[REDACTED] to:[REDACTED]]"},
		{"logfmt, {if: a == 1, steps: [redact: email]}, set: {a: 1}", "a=2 to=k@x.org", "[a:1 to:k@x.org]"},
	})
	s := bind(t, load(t, "[{steps: [json, {if: at != nil, steps: [timestamp: at]}]}]", Options{}), "app")
	for text, want := range map[string]string{`{"at":"2025-03-01T00:00:00Z"}`: "2025.03", `{"time":"2025-04-01T00:00:00Z"}`: "2025.04"} {
		if got := s.parse([]byte(text)); !strings.HasSuffix(got, want) {
			t.Errorf("%s went to %s", text, got)
		}
	}
}

func TestConditionsOnNetworksAndLists(t *testing.T) {
	for expression, values := range map[string][2][]string{
		`v in ["10.0.0.0/8", "2001:db8::/32"]`: {
			{`"10.1.2.3"`, `"::ffff:10.1.2.3"`, `"2001:DB8::1"`, `"[2001:db8::1]:443"`, `"10.1.2.3:80"`, `"10.0.0.0/8"`, `["x","10.0.0.1"]`},
			{`"11.0.0.1"`, `"110.0.0.1"`, `"2001:db9::1"`, `"::10.1.2.3"`, `"web-1"`, `10`, `null`},
		},
		`v not in ["192.168.1.7/24"]`: {{`"192.168.2.1"`, `null`}, {`"192.168.1.200"`}},
		`v in "::ffff:10.0.0.0/104"`:  {{`"10.0.0.1"`}, {`"11.0.0.1"`}},
		`"fe80::/10" == v`:            {{`"fe80::1%eth0"`}, {`"::1"`}},
		`v == "2001:db8::1"`:          {{`"2001:0DB8:0::1"`}, {`"2001:db8::2"`}},
		`v != "10.0.0.1"`:             {{`"10.0.0.10"`}, {`"::ffff:10.0.0.1"`}},
		`"slow" in v`:                 {{`["a","slow"]`, `"too slow"`}, {`["slower"]`, `[]`, `null`}},
		`v contains "slow"`:           {{`["a","slow"]`}, {`["slower"]`}},
		`v matches "^s" or v > 5`:     {{`["a","slow"]`, `[1,9]`}, {`["a",1]`}},
		`not v`:                       {{`false`, `""`, `null`, `0`}, {`"kim"`, `true`, `{"a":1}`, `["a"]`}},
	} {
		s := bind(t, load(t, "[{steps: [json], keep: '"+expression+"'}]", Options{}), "app")
		for outcome, list := range values {
			for _, value := range list {
				if kept := s.parse([]byte(`{"v":`+value+"}")) != ""; kept != (outcome == 0) {
					t.Errorf("%s gave %t for %s", expression, kept, value)
				}
			}
		}
	}
}

func TestAFailureIsToldFromAnApplicationsOwnError(t *testing.T) {
	set := load(t, `
- {name: shop, match: app, steps: [json], routes: [{if: event.kind == "pipeline_error", index: failed}]}
- {steps: [set: {a: x}, geoip: {file: places.mmdb, field: a}], routes: [{if: event.kind == "pipeline_error", index: failed}]}`, Options{})
	for _, c := range []struct{ source, text, want string }{
		{"app", `{"error":{"message":"no stock"}}`, "tailrace-app-2027.01 {} { }"},
		{"app", `{"event":{"kind":"alert"},"cut`, "failed {pipeline_error} {shop step 1 (json)}"},
		{"other", "a table cannot choose the index", "tailrace-other-2027.01 {pipeline_error} {2 step 2 (geoip)}"},
	} {
		var got struct {
			Event struct{ Kind string }
			Error struct{ Pipeline, Step string }
		}
		s := bind(t, set, c.source)
		index := s.parse([]byte(c.text))
		if err := json.Unmarshal(s.AppendDocument(nil), &got); err != nil || fmt.Sprint(index, " ", got.Event, got.Error) != c.want {
			t.Errorf("%s gave %s %v, %v", c.text, index, got, err)
		}
	}
}

// usersFile is checked as a user's config is, and not only as stored rules are.
type usersFile struct {
	Pipelines []Config `yaml:"pipelines"`
}

func (f *usersFile) Validate() error {
	_, err := Compile(f.Pipelines, Options{Dir: testdata})
	if err == nil {
		err = Mistakes(f.Pipelines)
	}
	return config.At(NameFaults(err, f.Pipelines), "pipelines")
}

func TestRulesThatWouldQuietlyDoSomethingElseAreRefused(t *testing.T) {
	const lookup = "lookup: {file: teams.csv, field: host.name}, "
	refusals := map[string]string{
		`{name: a, match: a}, {name: A}`:     "is named A too",
		`{name: 'my shop'}`:                  "a name is a letter",
		`{name: 2}`:                          "a name is a letter",
		`{name: shop, max_event_size: 1GiB}`: "pipeline shop: use a size",
		`{match: 'a, b'}`:                    "write a list",
		`{match: {host: ''}}`:                "matches nothing",
		`{include: a}`:                       "at the top of the main config",
		`{keep: {regex: "\bfail\b"}}`:        "is a backspace",
		`{index: 'a-{b}', steps: [` + lookup + `{if: team == "a", steps: [json: {target: j}], else: [set: {b: c}]}]}`: "table that can change",
		`{keep: '"c" in b', steps: [` + lookup + `append: {b: '{team}'}]}`:                                            "table that can change",
		`{index: 'a-{error.step}', steps: [` + lookup + `]}`:                                                          "table that can change",
	}
	for expression, want := range map[string]string{
		`log.level == ERROR`: `write "ERROR" for the text`, `level in [warn, "x"]`: `write "warn"`, `ok == True`: `write "True"`,
		`"level" == "x"`: "two constants", `"level" in ["x"]`: "two constants", `log.level >= "WARN"`: "by the alphabet", `ip > "10.0.0.1"`: "compared as text",
		`ip in ["10.0.0.0/33"]`: "not a network", `ip == "10.0.*"`: "not a network", `ip in ["10.0.0.0/255.0.0.0"]`: "not a network",
		`ip in ["10.0.0.1-10.0.0.9"]`: "not a network", `a > nil`: "only == and !=", `a matches "\bx"`: "is a backspace",
		`"_grokparsefailure" in tags`: "pipeline_error", `a in b`: "cannot use",
	} {
		refusals["{steps: [json], routes: [{index: a, if: '"+expression+"'}]}"] = want
	}
	for steps, want := range map[string]string{
		`set: {a: '%{b}'}`: "write a field's value as", `append: {a: '{{b}}'}`: "write a field's value as", `set: {field: a, value: b}`: "set: {NAME: VALUE}",
		`append: {field: a, value: b}`: "append: {NAME: VALUE}", `rename: {field: a, target_field: b}`: "rename: {OLD: NEW}",
		`remove: 'tmp_*'`: "no wildcard", `remove: 'a, b'`: "write a list", `{if: a == 1, steps: [uppercase: '[a][b]']}`: "as a.b",
		`redact: {pattern: '(a)b', replacement: '$1'}`: "is plain text", `replace: {pattern: a}`: "and a replacement",
		`replace: {pattern: '(a)', replacement: '$2'}`: "no group for $2", `append: {message: a}`: "holds one value", `append: {a: []}`: "give the values",
		`kv: {field_split: '\s+'}`: "field_split_pattern", `kv: {field_split: '='}`: "share a character", `kv: {source: a}`: "use field",
		`{if: a == 1, logfmt: , else: [json]}`: "else needs if and steps", `drop`: "is empty", `uppercase`: "needs a value",
		`urldecode: {field: a}`: "as in [a, b]", `gsub: [a, b, c]`: "use replace", `mutate: {}`: "is a step here", `add_tag: a`: "use append",
		`date: `: "use timestamp", `dissect`: "use layout", `useragent`: "use user_agent", `cef: {}`: "use one of", `throttle`: "use one of",
		`upercase: a`: `did you mean "uppercase"`, `url_decode: a`: `did you mean "urldecode"`,
		lookup + `{if: team == "a", steps: [drop]}`:                        "table that can change",
		lookup + `{if: team == "a", steps: [timestamp: message]}`:          "table that can change",
		strings.Repeat("{steps: [", 9) + "level" + strings.Repeat("]}", 9): "the limit of 8 deep",
	} {
		refusals["{steps: [json, "+steps+"]}"] = want
	}
	for rules, want := range refusals {
		err := config.Parse("rules", []byte("\npipelines: ["+rules+"]"), new(usersFile))
		if err == nil || !strings.HasPrefix(err.Error(), "rules:2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", rules, err, want)
		}
	}
}

func TestRulesThatOnlyResembleMistakesAreTaken(t *testing.T) {
	const rules = `pipelines: [{match: '{a,b}', steps: [json, set: {a: '{{{b}}', c: '{b}%{d}', e: '{{x}'}, {if: a == "x", drop: true}],
  keep: 'PRIORITY <= 3 or a == b or a == $env["ERROR"] or "x" in a or a == "1/2" or a in ["GET", nil] or a startsWith "10.0."'}]`
	if err := config.Parse("rules", []byte(rules), new(usersFile)); err != nil {
		t.Error(err)
	}
}
