package pipeline

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

const overflowFlag = "field limit: the event has more than 20,000 keys"

func TestAnEventPastTheFieldLimitKeepsItsTextAndIsFlagged(t *testing.T) {
	const many = document.MaxContent + 1
	for name, c := range map[string]struct{ steps, text string }{
		"JSON keys":       {"json", `{"msg":"short",` + numbered(many, `"k%d":1,`) + `"z":1}`},
		"dotted keys":     {"json", `{` + numbered(many/9+1, `"k%d.a.b.c.d.e.f.g.h":1,`) + `"z":1}`},
		"nested objects":  {"json", `{` + numbered(many/3+1, `"k%d":{"a":{"b":1}},`) + `"z":1}`},
		"array elements":  {"json, rename: {list: other}", `{"list":[` + strings.Repeat("1,", many) + `1]}`},
		"long keys":       {"json", `{` + numbered(many, `"%d`+strings.Repeat("k", 300)+`":1,`) + `"z":1}`},
		"keys rules name": {"json, remove: message", `{"a":[` + strings.Repeat(`{"message":{"name":1}},`, many) + `1]}`},
		"JSON cut short":  {"json", `{` + numbered(many, `"k%d":1,`)},
		"a target":        {"json: {target: payload, flatten: true}", `{` + numbered(many, `"k%d":1,`) + `"z":1}`},
		"two steps":       {"json: {target: a}, json: {target: b}", `{` + numbered(many/2, `"k%d":1,`) + `"z":1}`},
		"logfmt":          {"logfmt", numbered(many, "k%d=1 ") + "msg=short"},
		"syslog":          {"syslog", `<13>1 2027-01-01T00:00:00Z h app - - ` + numbered(many/2+1, `[e%d a="1"]`) + " short"},
	} {
		s := bind(t, load(t, "[{steps: ["+c.steps+"]}]", Options{}), "app")
		written := s.document(c.text)
		var got struct {
			Message string
			Error   struct{ Message string }
		}
		if err := json.Unmarshal([]byte(written), &got); err != nil || got.Message != c.text || !strings.HasPrefix(got.Error.Message, overflowFlag) {
			t.Errorf("%s gave %v, the error %q and the message %.50q", name, err, got.Error.Message, got.Message)
		}
		if rest := len(written) - len(document.AppendString(nil, []byte(c.text))); rest > 1000 || strings.Contains(written, "[]") {
			t.Errorf("%s has %d bytes beside its text, ending in %s", name, rest, written[len(written)-300:])
		}
		if next := s.document(`{"a":1}`); strings.Contains(next, overflowFlag) {
			t.Errorf("after %s, the next event is flagged too", name)
		}
	}
}

func TestAnEventAtTheFieldLimitIsWholeAlsoWhenRulesMoveIt(t *testing.T) {
	s := bind(t, load(t, "[{steps: [json, rename: {a: b}]}]", Options{}), "app")
	var got struct{ B map[string]int }
	err := json.Unmarshal([]byte(s.document(`{"a":{`+numbered(document.MaxContent-1, `"k%d":1,`)+`"z":1}}`)), &got)
	if err != nil || len(got.B) != document.MaxContent || s.Failure() != "" {
		t.Errorf("got %d keys, %v, %q", len(got.B), err, s.Failure())
	}
}

// An indexer with no limit, or another one, may have written the event already. Its copy must be replaced, not joined by a second.
func TestTheFieldLimitChangesNeitherWhetherNorWhereAnEventIsIndexed(t *testing.T) {
	s := bind(t, load(t, `[{
		steps: [json, rename: {kubernetes: k8s}], drop: 'log.level == "debug"', index: 'x-{k8s.team}-{yyyy.MM}',
		routes: [{if: 'error.message != nil', index: failed}, {if: 'message == "audit"', index: audit}, {if: 'app_ == "x"', index: clash}]}]`, Options{}), "app")
	for rest, want := range map[string]string{
		`"ts":"2025-03-01T00:00:00Z","kubernetes":{"pod":"a","team":"shop"}`: "x-shop-2025.03",
		`"@timestamp":"2024-05-01T00:00:00Z","kubernetes.team":"pay"`:        "x-pay-2024.05",
		`"level":"debug"`:           "",
		`"msg":"audit"`:             "audit",
		`"app.name":"y","app":"x"`:  "clash",
		`"@timestamp":"not a time"`: "failed",
	} {
		for _, keys := range []int{1, 2 * document.MaxContent} {
			if got := s.parse([]byte("{" + numbered(keys, `"k%d.team":1,`) + rest + "}")); got != want {
				t.Errorf("after %d keys, %s went to %q; want %q", keys, rest, got, want)
			}
		}
	}
}

func TestAnEventPastTheFieldLimitIsRedacted(t *testing.T) {
	s := bind(t, load(t, "[{steps: [json, redact: [token, email]]}]", Options{}), "app")
	got := s.document(`{"msg":"short","secret":{"a":"hunter22"},` + numbered(document.MaxContent, `"k%d":1,`) + `"password":"s3cret","to":"kim@example.com","token":{"b":"late1"}}`)
	var stored struct {
		Message string
		Time    time.Time `json:"@timestamp"`
	}
	if err := json.Unmarshal([]byte(got[strings.IndexByte(got, '{'):]), &stored); err != nil || stored.Time.IsZero() || !json.Valid([]byte(stored.Message)) || !strings.Contains(stored.Message, `"k19000":1`) {
		t.Errorf("the message lacks the fields that were read: %v, %.300s", err, stored.Message)
	}
	for _, secret := range []string{"hunter22", "s3cret", "kim@", "late1"} {
		if strings.Contains(got, secret) || !strings.Contains(got, overflowFlag) {
			t.Errorf("%s is shown, or the flag is missing: …%s", secret, got[len(got)-600:])
		}
	}
}

func BenchmarkLookup(b *testing.B) {
	for _, rows := range []int{2_000, 200_000, 2_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			dir := b.TempDir()
			text := "host,team,site,owner\n" + numbered(rows, "host-%07d.example.com,payments,oslo,kim.berg\n")
			if err := os.WriteFile(filepath.Join(dir, "t.csv"), []byte(text), 0o600); err != nil {
				b.Fatal(err)
			}
			s := bind(b, load(b, "[{steps: [lookup: {file: t.csv, field: message, key: host}]}]", Options{Dir: dir}), "app")
			const width = len("host-0000000.example.com")
			var keys []byte
			for i := range 1 << 18 {
				keys = fmt.Appendf(keys, "host-%07d.example.com", i*7919%rows)
			}
			dst := make([]byte, 4096)
			for at := 0; b.Loop(); at = (at + width) % len(keys) {
				s.render(keys[at:at+width], dst)
			}
		})
	}
}
