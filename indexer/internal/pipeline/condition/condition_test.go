package condition

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

func holds(t *testing.T, c Config, text string) bool {
	t.Helper()
	catalog := document.NewCatalog()
	condition, err := Compile(&c, catalog.Readable)
	if err != nil {
		t.Fatalf("%+v: %v", c, err)
	}
	if condition.ReadsFields() != (c.Expr != "") {
		t.Errorf("%+v: ReadsFields gives %t", c, condition.ReadsFields())
	}
	var d document.Document
	d.Reset(catalog)
	for name, value := range map[string]string{
		"log.level": "ERROR", "status": "503", "took": "9.5", "id": "9007199254740993", "ok": "true", "http.user-agent": "curl/8", "x-id": "7",
	} {
		if field, used := catalog.Used(name); used {
			d.Set(field, document.Text, []byte(value))
		}
	}
	return condition.Holds([]byte(text), &d)
}

func TestExpressions(t *testing.T) {
	for want, expressions := range map[bool][]string{
		true: {
			`log.level == "ERROR"`, `log.level in ["WARN", "ERROR"]`, `log.level not in ["INFO"]`, `log.level < "FATAL"`,
			`status >= 500 and status < 600`, `status == 503.0`, `took < "10"`, `took < status`, `took > -1`, `id > 9007199254740992`,
			`http["user-agent"] startsWith "curl"`, `http["user-agent"] endsWith "/8"`, `log.level contains "RR"`, `log.level matches "^E.+R$"`,
			`$env["x-id"] == 7`, `ok and not missing`, `missing == nil`, `null == missing`, `status != nil`, `missing != "a"`, `missing > 1 or ok`,
		},
		false: {
			`log.level == "error"`, `log.level > 1`, `status == "503.0"`, `id == 9007199254740992`, `status in []`, `!ok`,
			`missing == ""`, `missing < 1`, `missing matches ""`, `missing contains ""`, `status == nil`, `ok && took > 10`,
		},
	} {
		for _, expression := range expressions {
			if holds(t, Config{Expr: expression}, "") != want {
				t.Errorf("%s should be %t", expression, want)
			}
		}
	}
}

func TestAnyTestIsEnough(t *testing.T) {
	c := Config{Contains: []string{"WARN", "ERROR"}, Regex: []string{`retry \d+`}}
	for text, want := range map[string]bool{
		"ERROR": true, strings.Repeat(" ", 62) + "ERROR": true, "retry 3": true, "error, retry later": false, "": false,
	} {
		if holds(t, c, text) != want {
			t.Errorf("%q should give %t", text, want)
		}
	}
	c.Expr = "status == 503"
	if !holds(t, c, "") {
		t.Error("the expression alone should be enough")
	}
}

func TestBadConditionsAreRefused(t *testing.T) {
	for want, c := range map[string]Config{
		"is empty":                {},
		"contains the empty":      {Contains: []string{""}},
		"bad regexp":              {Regex: []string{"("}},
		"bad expression":          {Expr: "a =="},
		"alone is ambiguous":      {Expr: "ERROR"},
		"is text, not a test":     {Expr: `"ERROR"`},
		"cannot use `a + 1`":      {Expr: "a + 1 > 2"},
		"cannot use `now()`":      {Expr: "a < now()"},
		"cannot use `a in b`":     {Expr: "a in b"},
		"so rules cannot read it": {Expr: "log.offset > 1"},
	} {
		if _, err := Compile(&c, document.NewCatalog().Readable); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%+v: got %v, want %s", c, err, want)
		}
	}
}
