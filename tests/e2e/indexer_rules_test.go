package e2e

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestSIGHUPTakesGoodRulesAndRefusesBadOnes(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream, indexer := rig.Stream("web-1", "/logs/a.log", 0), rig.Indexer("only", eachLine).Start()
	stream.Send("old\n alone\n")
	rig.WaitForMessages("old", " alone")

	indexer.Configure(indentedTraces)
	indexer.Signal(syscall.SIGHUP)
	indexer.WaitForLog("loaded the pipelines")
	stream.Send("new\n joined\n")
	rig.WaitForMessages("old", " alone", "new\n joined")

	indexer.Configure(`pipelines: [{multiline: {start: '(unclosed'}}]`)
	indexer.Signal(syscall.SIGHUP)
	indexer.WaitForLog("refused the new rules and kept the old: " + indexer.Config + ":")
	stream.Send(" still\n")
	rig.WaitForMessages("old", " alone", "new\n joined\n still")
}

func TestAfterACrashTheOldRulesFinishWhatTheyBegan(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream := rig.Stream("web-1", "/logs/a.log", 0)
	indexer := rig.Indexer("only", eachLine, briefSessions, "checkpoint: 1h").Start()
	stream.Send("old\n alone\n")
	rig.WaitForMessages("old", " alone")
	indexer.Kill()

	stream.Send("new\n joined\n")
	indexer.Configure(indentedTraces, `pipelines: [{multiline: {start: '^\S'}, index: $PREFIX-moved}]`)
	indexer.Once()
	documents := rig.WaitForMessages("old", " alone", "new\n joined")
	if moved := rig.Prefix + "-moved"; documents[0].Index == moved || documents[2].Index != moved {
		t.Errorf("the old event is in %s and the new in %s", documents[0].Index, documents[2].Index)
	}
}

func TestRedactedTextIsNowhereInTheEngine(t *testing.T) {
	t.Parallel()
	const secret, key = "alice@example.com", "state_key: a-key-of-sixteen-characters"
	// The same event under rules that redact nothing shows that the search below would find it.
	for rules, stored := range map[string]bool{"steps: [redact: email]": false, "steps: []": true} {
		t.Run(rules, func(t *testing.T) {
			t.Parallel()
			rig := harness.New(t)
			rig.CreateTopic(1)
			config := []string{`pipelines: [{multiline: {start: '^\S'}, ` + rules + `}]`}
			want := "mail to " + secret + " failed\n at one"
			if !stored {
				config, want = append(config, key), strings.Replace(want, secret, "[REDACTED]", 1)
			}
			stream, indexer := rig.Stream("web-1", "/logs/a.log", 0), rig.Indexer("only", config...)
			stream.Send("mail to " + secret + " failed\n")
			indexer.Once()
			stream.Send(" at one\n")
			indexer.Once()
			rig.WaitForMessages(want)
			if found := strings.Contains(decodedState(rig)+indexer.Log(), secret); found != stored {
				t.Errorf("the secret is in the state or the log: %v", found)
			}
		})
	}
}

// decodedState is the state index as text, followed by each base64 string in it, decoded.
func decodedState(rig *harness.Rig) string {
	var page json.RawMessage
	rig.Request(http.MethodPost, "/$PREFIX_state/_refresh", "", nil)
	rig.Request(http.MethodPost, "/$PREFIX_state/_search", `{"size":100}`, &page)
	text := []byte(page)
	for _, match := range regexp.MustCompile(`"([A-Za-z0-9+/]+=*)"`).FindAllSubmatch(page, -1) {
		text, _ = base64.StdEncoding.AppendDecode(text, match[1])
	}
	return string(text)
}

func TestAStateUnderAnotherKeyStopsTheIndexerAndNamesTheRemedy(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream, indexer := rig.Stream("web-1", "/logs/a.log", 0), rig.Indexer("only", indentedTraces, "state_key: the-first-long-enough-key")
	stream.Send("failed\n")
	indexer.Once()
	stream.Send(" at one\n")
	indexer.Configure(indentedTraces, "state_key: the-second-long-enough-key")
	if err := indexer.Start().Wait(); err == nil || !strings.Contains(indexer.Log(), "add that key to state_key") {
		t.Errorf("want a failure that names the remedy, got %v", err)
	}
	indexer.Configure(indentedTraces, "state_key: [the-second-long-enough-key, the-first-long-enough-key]")
	indexer.Once()
	rig.WaitForMessages("failed\n at one")
}
