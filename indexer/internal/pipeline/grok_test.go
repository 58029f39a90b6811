package pipeline

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/config"
)

const noMatch = "error.message=step 1 (grok): the text does not match"

func TestGrokTakesWholeTokens(t *testing.T) {
	t.Parallel()
	for name, tokens := range map[string]string{
		"NUMBER": "1234 -12.5 +7 .25", "INT": "1234 -12", "POSINT": "1234", "NONNEGINT": "0012", "BASE16NUM": "0x1F2e 1f2e", "BASE16FLOAT": "0x1F.2e",
		"IPV4": "192.0.2.128", "IPV6": "2001:db8::ff00:42 ::1 1:2:3:4:5:6:7:8", "IP": "192.0.2.128 ::ffff:192.0.2.128 fe80::1%eth0 64:ff9b::192.0.2.1",
		"HOSTNAME": "db-1.example.com my_host münchen.de", "IPORHOST": "10.0.0.1.example.com 2001:db8::1 192.0.2.1 a10.0.0.1", "HOSTPORT": "db-1.lan:5432",
		"WORD": "Jürgen Éloïse Иван 张三 a_1", "USER": "j.müller-2", "EMAILADDRESS": "ann.lee+x@example.com", "JAVACLASS": "com.shop2.Order$1",
		"TIME": "12:34:56 12:34:56.789 12:34", "YEAR": "2026", "MONTHNUM": "12", "DATE": "12/25/2026 25.12.2026 2026-12-25", "TZ": "CEST",
		"TIMESTAMP_ISO8601": "2026-12-01T08:00:00.123+01:00 2026-12-01T080000", "LOGLEVEL": "WARNING", "URI": "https://example.com/é?a=1",
		"MAC": "00:1a:2b:3c:4d:5e", "UUID": "123e4567-e89b-12d3-a456-426614174000",
	} {
		for _, shape := range []string{"%{GREEDYDATA}X", "%{DATA}X%{DATA} !", "X", "= X !"} {
			steps := "grok: '" + strings.Replace(shape, "X", "%{"+name+":x}", 1) + "'"
			set := load(t, "[{steps: ["+steps+"]}]", Options{})
			for token := range strings.FieldsSeq(tokens) {
				patternCase{steps, "= " + token + " !", "x=" + token}.check(t, set)
			}
		}
	}
}

func TestGrokAsInLogstash(t *testing.T) {
	t.Parallel()
	cases := []patternCase{
		{`%{GREEDYDATA:what}%{NUMBER:ms:int} ms`, "GET /cart finished in 1234 ms", "ms=1234|what=GET /cart finished in "},
		{`(?m)^%{TIMESTAMP_ISO8601:@timestamp} (?<text>.*)`, "2026-12-01 10:00:00 failed\n\tat a.B", "text=failed\n\tat a.B"},
		{`(?m)^%{DATA:text}!`, "a\nb!", "text=a\nb"},
		{`^(?<text>.*)`, "a\nb", "text=a"},
		{`from %{IP:addr}`, "accepted from ::ffff:192.0.2.128", "addr=::ffff:192.0.2.128"},
		{`from %{IP:addr}\.`, "from ::ffff:192.0.2.128.", "addr=::ffff:192.0.2.128"},
		{`user %{WORD:who}`, "user Jürgen", "who=Jürgen"},
		{`(?<!\d)(?<code>\d{3})(?!\d)`, "1234 567", "code=567"},
		// Half a token is no match.
		{`%{IP:x}`, "1192.0.2.1 192.0.2.1234 1.3.6.1.4.1 std::vector", noMatch},
		{`%{GREEDYDATA}%{INT:x} ms`, "12.5 ms", noMatch},
		{`%{LOGLEVEL:x}`, "terror informal", noMatch},
		{`%{TIME:x}`, "25:61:61 123:456", noMatch},
		{`%{UUID:x}`, "123e4567-e89b-12d3-a456-426614174000a", noMatch},
		{`%{NUMBER:a}%{NUMBER:b}`, "1234", noMatch},
		// What the pattern spells out may part a token.
		{`%{NUMBER:a}-%{NUMBER:b}`, "10-20", "a=10|b=20"},
		{`%{INT:a}\.%{INT:b}`, "10.20", "a=10|b=20"},
		{`%{NUMBER:a}\.%{NUMBER:b}`, "10.20", "a=10|b=20"},
		{`%{TIME:a}.%{INT:b}`, "08:00:00.123", "a=08:00:00|b=123"},
		{`%{IP:a}.%{INT:b}`, "192.0.2.1.443", "a=192.0.2.1|b=443"},
		{`%{IP:a}:%{INT:b}`, "0:0:0:0:0:0:0:1:8080", "a=0:0:0:0:0:0:0:1|b=8080"},
		{`%{INT:a}\d{3}$`, "1796112000123", "a=1796112000"},
		{`%{YEAR:a}%{MONTHNUM:b}%{MONTHDAY:c}`, "20261201", "a=2026|b=12|c=01"},
		{`%{NUMBER:a}%{NOTSPACE:b}`, "12.5ms", "a=12.5|b=ms"},
		{`-\s*%{USER:a}`, "x-bob", "a=bob"},
		{`%{GREEDYDATA:a}%{INT:b}`, "web-12", "a=web-|b=12"},
		{`%{HOSTNAME:a}_%{GREEDYDATA:b}`, "web_shop_1.log", "a=web|b=shop_1.log"},
		{`%{HOSTNAME:a}\.example\.com`, "db.eu.example.com", "a=db.eu"},
		{`0x%{BASE16NUM:a}`, "0x1f", "a=1f"},
		{`ip_%{IP:a}`, "ip_192.0.2.1", "a=192.0.2.1"},
		{`用户%{WORD:a}登录%{DATA}%{IP:b}`, "用户admin登录自192.0.2.1成功", "a=admin|b=192.0.2.1"},
	}
	for i := range cases {
		cases[i].steps = "grok: '" + cases[i].steps + "'"
	}
	checkPatterns(t, cases)
}

func writePatternFiles(t *testing.T, files map[string]string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, "patterns", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

const withPatternsDir = `[{steps: [grok: {pattern: '%{ORDER:a} %{SHOP:b} %{OWN:c}', patterns_dir: patterns, definitions: {OWN: 'own'}}]}]`

func TestPatternFilesAreStoredWithTheRules(t *testing.T) {
	files := map[string]string{
		"a": "\uFEFFORDER A-%{INT}  \r\n\r\n  # café\r\nSHOP old\r\nOWN other\r\nUNUSED (?>a)", "b": "  SHOP\t\\w+ shop\n",
		"b~": "SHOP backup", ".b.swp": "\x00\xff", "deeper/c": "SHOP deeper",
	}
	dir := writePatternFiles(t, files)
	set := load(t, withPatternsDir, Options{Dir: dir})
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	restored, err := Restore(set.Text(), Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	patternCase{"patterns_dir", "A-17 toy shop own", "a=A-17|b=toy shop|c=own"}.check(t, restored)

	for text, same := range map[string]bool{"# the same\nSHOP \\w+ shop": true, "SHOP \\w+ store": false} {
		files["b"] = text
		if other := load(t, withPatternsDir, Options{Dir: writePatternFiles(t, files)}); (other.Schema().Rules == set.Schema().Rules) != same {
			t.Errorf("%q gives the hash %s", text, other.Schema().Rules)
		}
	}
}

func TestPatternFilesInAGroupOfSteps(t *testing.T) {
	const grok = `[grok: {pattern: '%{KEY}%{GREEDYDATA:a}', patterns_dir: patterns/a}]`
	const steps = `{if: 'message == ""', steps: ` + grok + `, else: ` + grok + `}`
	set := load(t, "[{steps: ["+steps+"]}]", Options{Dir: writePatternFiles(t, map[string]string{"a": "KEY key: \n"})})
	patternCase{steps, "key: value", "a=value"}.check(t, set)
}

func TestFaultsInPatternFilesAreNamed(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"cannot read the folder of patterns":                  {},
		"holds no pattern files":                              {".keep": ""},
		"a:2: expected a name":                                {"a": "SHOP a\nORDER\n"},
		"a:1: this line is not UTF-8":                         {"a": "SHOP caf\xe9"},
		`unknown grok pattern "ORDER"; did you mean "ORDERS"`: {"a": "ORDERS a"},
	} {
		f := file{options: Options{Dir: writePatternFiles(t, files)}}
		if err := config.Parse("rules", []byte("pipelines: "+withPatternsDir), &f); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
