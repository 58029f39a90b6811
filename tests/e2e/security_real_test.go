//go:build real

package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// secured is the one rig of TestSecuredServers, as its servers take long to start.
type secured struct {
	*harness.SecuredRig
	t        *testing.T
	programs []*harness.Program
	// secrets must be in nothing that a program prints or serves, which shown collects.
	secrets []string
	shown   strings.Builder
	// lines are the documents that the engine should hold by now.
	lines []string
}

// Its stages build on each other.
func TestSecuredServers(t *testing.T) {
	t.Parallel()
	harness.Binary(t, "edge-agent") // before the servers take the cores
	harness.Binary(t, "indexer")
	s := &secured{SecuredRig: harness.NewSecured(t), t: t}
	for user, password := range s.Secured.Passwords {
		s.secrets = append(s.secrets, password, base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
	}
	began := time.Now()
	stage := func(name string, run func()) {
		t.Logf("%s, at %v", name, time.Since(began).Round(time.Second))
		run()
	}
	stage("check names each wrong setting", s.checkNamesWrongSettings)
	stage("check names each missing permission", s.checkNamesMissingPermissions)
	stage("check names what forward and the archive lack", s.checkNamesForwardAndArchivePermissions)
	s.Grant()
	stage("faults are mended on disk", s.mendFaultsOnDisk)
	stage("check names wrong OAuth settings", s.checkNamesWrongOAuthSettings)
	stage("tokens are renewed, and their lack only delays", s.renewTokens)
	stage("every command works with the documented privileges", s.runEveryCommand)
	stage("forward and the archive work with the documented privileges", s.forwardAndArchive)
	stage("no secret was shown", s.wantNoSecretShown)
}

// agent ships logs/HOST.log.
func (s *secured) agent(host string, config ...string) *harness.Program {
	source := fmt.Sprintf("sources: [{name: app, paths: [$DIR/logs/%s.log]}]", host)
	return s.watch(s.Agent(host, append([]string{source, harness.WithHTTP}, config...)...))
}

func (s *secured) indexer(name string, config ...string) *harness.Program {
	return s.watch(s.Indexer(name, append([]string{harness.WithHTTP, "checkpoint: 1s", "pipelines: [{" + longAgo + "}]"}, config...)...))
}

func (s *secured) watch(p *harness.Program) *harness.Program {
	p.Env = append(p.Env, "TAILRACE_LOG_LEVEL=debug")
	s.programs = append(s.programs, p)
	return p
}

// write adds a line that is to become a document.
func (s *secured) write(host, line string) {
	s.Append("logs/"+host+".log", line+"\n")
	s.lines = append(s.lines, line)
}

// put replaces a file under secrets/, and gives its path.
func (s *secured) put(name, text string) string {
	path := s.Path("secrets/" + name)
	s.Must(os.Rename(s.Append(path+".new", text), path))
	return path
}

// command runs a command with the program's config, which must end as told and print each text.
func (s *secured) command(p *harness.Program, succeeds bool, line string, want ...string) {
	s.t.Helper()
	stdout, stderr, err := p.Command(append(strings.Fields(line), "-c", p.Config)...)
	s.shown.WriteString(stdout)
	if (err == nil) != succeeds {
		s.t.Errorf("%s: %s gave %v:\n%s%s", p.Name, line, err, stdout, stderr)
	}
	for _, text := range want {
		if !strings.Contains(stdout, s.Expand(text)) {
			s.t.Errorf("%s: %s does not say %q:\n%s%s", p.Name, line, s.Expand(text), stdout, stderr)
		}
	}
}

func (s *secured) runEveryCommand() {
	agent := s.agent("web-1", s.As("agent"))
	s.write("web-1", "first")
	s.command(agent, true, "check --connect", "ok    Write Kafka topic tailrace\n")
	agent.Start()
	indexer := s.indexer("live", s.As("indexer")).Start()
	s.command(indexer, true, "check --connect", "ok    Read Kafka group tailrace-indexer\n", "ok    Manage, read and write tailrace-*\n")
	s.WaitForMessages(s.lines...)

	block := func(on bool) {
		s.Request(http.MethodPut, "/tailrace-*/_settings", fmt.Sprintf(`{"index.blocks.write":%t}`, on), nil)
	}
	block(true)
	s.write("web-1", "set aside")
	indexer.WaitForLog("set aside as dead letters")
	block(false)
	s.command(indexer, true, "dead-letters list", "cluster_block_exception")
	s.command(indexer, true, "dead-letters show", "set aside")
	s.command(indexer, true, "dead-letters retry", "Settled 1 letter")
	s.WaitForMessages(s.lines...)
	s.command(indexer, true, "cat", s.lines...)
	s.command(indexer, true, "verify")

	operator := s.indexer("operator", s.As("operator"))
	s.command(operator, true, "replay --in-place")
	s.command(operator, true, "replay --prefix v2-")
	s.command(operator, true, "verify --prefix v2-")
	s.command(operator, true, "promote --prefix v2-", " is now v2-")
	s.write("web-1", "after the promote")
	s.WaitForMessages(s.lines...)
	s.command(indexer, true, "verify")
	s.command(operator, true, "promote --prefix v2- --delete-old", "Deleted 1 ind")
	groups, err := s.Admin().ListGroups(context.Background())
	if s.Must(err); len(groups) > 2 {
		s.t.Errorf("closed replays left groups behind: %v", groups.Groups())
	}

	s.WaitFor("a heartbeat", func() bool { return strings.Contains(hostStates(indexer.Fleet("")), "web-1") })
	s.command(indexer, true, "fleet", "web-1")
	s.command(indexer, true, "fleet files web-1", "web-1.log")
	s.command(operator, true, "fleet forget web-1", "Forgot web-1")

	s.look(agent)
	s.look(indexer)
	for _, p := range []*harness.Program{agent, indexer, operator} {
		if log := p.Log(); strings.Contains(log, "AUTHORIZATION") || strings.Contains(log, "security_exception") {
			s.t.Errorf("%s was refused something", p.Name)
		}
	}
}

// look collects what a running program shows.
func (s *secured) look(p *harness.Program) {
	for _, path := range []string{"/", "/metrics", "/readyz"} {
		_, page := p.Get(path)
		s.shown.WriteString(page)
	}
	if strings.HasPrefix(p.Name, "edge-agent") {
		s.command(p, true, "status --json")
	}
}

func (s *secured) wantNoSecretShown() {
	for _, p := range s.programs {
		s.shown.WriteString(p.Log())
	}
	for _, secret := range s.secrets {
		if before, _, found := strings.Cut(s.shown.String(), secret); found {
			s.t.Errorf("a secret was shown after: %s", before[max(0, len(before)-300):])
		}
	}
}
