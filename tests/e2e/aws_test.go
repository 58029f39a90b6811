package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// oddIndex puts characters in the requests' paths that a signature escapes twice.
const oddIndex = "pipelines: [{index: '$PREFIX-日志+-{yyyy.MM}', " + longAgo + "}]"

// onAWS gives programs that log in to the stand-ins. No log of theirs may hold a secret.
func onAWS(t *testing.T, rig *harness.AWSRig, engine string) (agent, indexer *harness.Program) {
	agent = rig.Agent("web-1", agentLogs, rig.KafkaLogin)
	indexer = rig.Indexer("signed", rig.KafkaLogin, "elasticsearch: {username: '', password: '', "+engine+"}", oddIndex)
	for _, p := range []*harness.Program{agent, indexer} {
		p.Env = append([]string{"TAILRACE_LOG_LEVEL=debug"}, rig.Env...)
		t.Cleanup(func() {
			if strings.Contains(p.Log(), harness.AWSSecret) {
				t.Errorf("%s logged a secret", p.Name)
			}
		})
	}
	return agent, indexer
}

func TestEveryCommandSignsForAWS(t *testing.T) {
	t.Parallel()
	for _, compression := range []string{"none", "gzip"} {
		t.Run(compression, func(t *testing.T) {
			t.Parallel()
			rig := harness.NewAWS(t, time.Hour)
			// The first bulk request fails, so that one is sent again.
			var bulks atomic.Int32
			rig.InterceptEngine(func(w http.ResponseWriter, request *http.Request, _ []byte, forward func()) {
				if strings.HasSuffix(request.URL.Path, "/_bulk") && bulks.Add(1) == 1 {
					w.WriteHeader(http.StatusTooManyRequests)
					return
				}
				forward()
			})
			agent, indexer := onAWS(t, rig, "aws: true, compression: "+compression)
			rig.Append("logs/a.log", "one\ntwo\n")
			agent.Once()
			indexer.Once()
			rig.WaitForMessages("one", "two")
			for _, command := range []string{"cat", "verify", "replay --prefix v2-", "expire --dry-run", "dead-letters list"} {
				if stdout, stderr, err := indexer.Command(append(strings.Fields(command), "-c", "$CONFIG")...); err != nil {
					t.Errorf("%s: %v\n%s%s", command, err, stdout, stderr)
				}
			}
			if n := rig.Refusals.Load(); n > 0 {
				t.Errorf("%d signatures were wrong", n)
			}
		})
	}
}

func TestAWSCredentialsAreRenewedAndTheirLackOnlyDelays(t *testing.T) {
	t.Parallel()
	rig := harness.NewAWS(t, time.Second)
	agent, indexer := onAWS(t, rig, "aws: true")
	rig.Append("logs/a.log", "first\n")
	agent.Start()
	indexer.Start()
	rig.WaitForMessages("first")
	rig.Away.Store(true)
	rig.RevokeKeys()
	rig.Append("logs/a.log", "while away\n")
	agent.WaitForLog("is not available")
	rig.Away.Store(false)
	rig.WaitForMessages("first", "while away")
}

func TestCheckExplainsWhatAWSRefuses(t *testing.T) {
	t.Parallel()
	rig := harness.NewAWS(t, time.Hour)
	agent, indexer := onAWS(t, rig, "aws: true")
	want := func(p *harness.Program, texts ...string) {
		t.Helper()
		stdout, stderr, err := p.Command("check", "--connect", "-c", "$CONFIG")
		for _, text := range texts {
			if err == nil || !strings.Contains(stdout, text) || strings.Contains(stdout, harness.AWSSecret) {
				t.Errorf("want %q; have %v:\n%s%s", text, err, stdout, stderr)
			}
		}
	}
	rig.Forge.Store(true)
	want(agent, "X-Amz-Signature is wrong", "the credentials from the container's role")
	want(indexer, "x-amz-security-token:[hidden]", "the region eu-west-1")
	rig.Away.Store(true)
	want(agent, "cannot get credentials from the container's role: 503")
	want(indexer, rig.EngineURL+": cannot get credentials")
	_, unsigned := onAWS(t, rig, "aws: false")
	want(unsigned, "set elasticsearch.aws: true")
}
