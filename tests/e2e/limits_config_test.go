package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestAnOversizedConfigOrTableIsRefusedAndOnSIGHUPTheOldOneStays(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.Append("logs/a.log", "before\n")
	agent := rig.Agent("web-1", `sources: [{name: app, paths: [$DIR/logs/*.log]}]`).Start()
	indexer := rig.Indexer("only").Start()
	rig.WaitForMessages("before")
	refuses := func(program *harness.Program, want string) {
		t.Helper()
		program.Signal(syscall.SIGHUP)
		program.WaitForLog(want)
		program.Refuses(want, "check", "-c", "$CONFIG")
		program.Refuses(want, "run", "-c", "$CONFIG")
	}

	rig.Must(os.Truncate(rig.Append("teams.csv", "host,team\n"), 1e9))
	indexer.Configure(`pipelines: [{steps: [lookup: {file: $DIR/teams.csv, field: host.name}]}]`)
	refuses(indexer, "it has 954 MiB and the limit is 512 MiB")
	for list, program := range map[string]*harness.Program{"sources": agent, "pipelines": indexer} {
		aliases := list + ":\n- &a0 {}\n"
		for i := range 300 {
			aliases += fmt.Sprintf("- &a%d {<<: [*a%[2]d, *a%[2]d, *a%[2]d]}\n", i+1, i)
		}
		rig.Must(os.WriteFile(program.Config, []byte(aliases), 0o600))
		refuses(program, "with its aliases written out, the config passes the limit")
		rig.Must(os.Truncate(program.Config, 100e6))
		refuses(program, "larger than the limit of 4.0 MiB")
	}
	rig.Append("logs/a.log", "after\n")
	rig.WaitForMessages("before", "after")
}

func TestASecretInAKeyThatTakesAFileIsNeverShown(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	kafka := []string{
		`kafka: {sasl: {mechanism: plain, username: u, password_file: SECRET}}`,
		`kafka: {sasl: {mechanism: oauthbearer, token_file: SECRET}}`,
		`kafka: {tls: {ca_file: SECRET}}`,
		`kafka: {tls: {cert_file: SECRET, key_file: $DIR/logs/a.log}}`,
		`kafka: {tls: {cert_file: $DIR/logs/a.log, key_file: SECRET}}`,
	}
	engine := []string{
		`elasticsearch: {username: u, password_file: SECRET}`,
		`elasticsearch: {api_key_file: SECRET}`,
		`elasticsearch: {ca_file: SECRET}`,
	}
	const sources = `sources: [{name: app, paths: [$DIR/logs/*.log]}]`
	rig.Append("logs/a.log", "one\n")
	agent, indexer := rig.Agent("web-1", sources).Start(), rig.Indexer("only").Start()
	rig.WaitForMessages("one")
	try := func(program *harness.Program, config ...string) {
		const want = "takes the path of a readable file"
		program.Configure(config...)
		before := strings.Count(program.Log(), want)
		program.Signal(syscall.SIGHUP)
		rig.WaitFor("the refusal of "+fmt.Sprint(config), func() bool { return strings.Count(program.Log(), want) > before })
		program.Refuses(want, "check", "-c", "$CONFIG")
		program.Refuses(want, "run", "-c", "$CONFIG")
		if strings.Contains(program.Log(), "hunter2") {
			t.Fatalf("%s showed the secret in %s", program.Name, config)
		}
	}
	// The second is too long for a file's name, as a token is.
	for _, secret := range []string{"hunter2", strings.Repeat("hunter2", 100)} {
		for _, config := range kafka {
			try(agent, sources, strings.Replace(config, "SECRET", secret, 1))
		}
		for _, config := range append(engine, kafka...) {
			try(indexer, strings.Replace(config, "SECRET", secret, 1))
		}
	}
}
