package e2e

import (
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

var (
	yamlExample = regexp.MustCompile("(?s)```yaml\n(.*?)```|\\.yaml <<END\n(.*?)END\n")
	agentKey    = regexp.MustCompile(`(?m)^sources:`)
	indexerKey  = regexp.MustCompile(`^(kafka|elasticsearch|file|pipelines|limits|forward|archive):`)
	fenced      = regexp.MustCompile("(?s)```.*?```")
	localLink   = regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

// inClone reads the files that match, by their path from the top of the clone.
func inClone(t *testing.T, globs ...string) map[string]string {
	clone, texts := harness.Root(t), map[string]string{}
	for _, glob := range globs {
		paths, _ := filepath.Glob(filepath.Join(clone, glob))
		if len(paths) == 0 {
			t.Fatalf("nothing matches %s", glob)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			harness.Must(t, err)
			texts[strings.TrimPrefix(path, clone+"/")] = string(text)
		}
	}
	return texts
}

func TestEveryConfigExampleLoads(t *testing.T) {
	t.Parallel()
	// No server is asked, and the login of a secured one would clash with those of the examples.
	rig := harness.On(t, harness.FakeServers(t, false))
	here := provideExampleFiles(t, rig)
	check := func(where string, p *harness.Program, config string) {
		p.Env = []string{"BROKER=" + rig.Broker, "ELASTICSEARCH=" + rig.EngineURL, "NODE_NAME=node-1", "TAILRACE_STATE_KEY=sixteen-or-more-characters"}
		if _, stderr, err := p.Command("check", "-c", config); err != nil {
			t.Errorf("%s: %s", where, stderr)
		}
	}
	programs := byRole(rig)
	for name, text := range inClone(t, "deploy/compose/*.yaml", "deploy/examples/*.yaml", "deploy/kubernetes/config/*.yaml", "deploy/packages/[ai]*.yaml") {
		p := programs["indexer"]
		if agentKey.MatchString(text) {
			p = programs["agent"]
		}
		check(name, p, rig.Append(name, here.Replace(text)))
	}
	found := 0
	for name, text := range inClone(t, "README.md", "docs/*.md", "docs/guides/*.md") {
		for _, block := range yamlExample.FindAllStringSubmatch(text, -1) {
			found++
			role, config := completed(here.Replace(block[1] + block[2]))
			programs[role].Configure(config...)
			check(fmt.Sprintf("%s:\n%s", name, block[0]), programs[role], programs[role].Config)
		}
	}
	if found < 20 {
		t.Errorf("found only %d examples in the manual", found)
	}
}

// completed puts an example where it belongs in a config: it may be a step, or keys of a pipeline.
// A json step comes first, since it may fill any field that the example reads.
func completed(example string) (role string, config []string) {
	nested := func(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") }
	switch {
	case agentKey.MatchString(example):
		return "agent", []string{example}
	case strings.HasPrefix(example, "- "):
		return completed("steps:\n- json\n" + example)
	case !indexerKey.MatchString(example) && !strings.HasPrefix(example, "steps:"):
		return completed("steps: [json]\n" + example)
	case !indexerKey.MatchString(example):
		return completed("pipelines:\n-\n" + nested(example))
	}
	return "indexer", []string{"state_key: sixteen-or-more-characters", example}
}

// provideExampleFiles writes the files that examples name, and points their paths at the rig's folder.
func provideExampleFiles(t *testing.T, rig *harness.Rig) *strings.Replacer {
	server := httptest.NewTLSServer(nil)
	server.Close()
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	certificate, key := servers.NewAuthority().Issue("relay", time.Hour)
	places := inClone(t, "indexer/testdata/places.mmdb")["indexer/testdata/places.mmdb"]
	for name, text := range map[string]string{
		"etc/tailrace/ca.pem": authority, "etc/tailrace/es-ca.pem": authority,
		"etc/tailrace/relay.pem": certificate, "etc/tailrace/relay.key": key,
		"etc/tailrace/agent-password": "secret", "etc/tailrace/es-password": "secret",
		"var/lib/GeoIP/GeoLite2-City.mmdb": places, "var/lib/GeoIP/GeoLite2-ASN.mmdb": places,
		"etc/tailrace/pipelines.d/shop.yaml": "match: shop",
		"config/teams/shop.yaml":             "match: shop",
		"etc/tailrace/patterns/postfix":      "POSTFIX_QUEUEID [0-9A-F]{6,}\n",
		"etc/tailrace/teams.csv":             "host,team\nweb-1,shop\n", "etc/tailrace/owners.csv": "team;host\nshop;web-1\n",
	} {
		rig.Append(name, text)
	}
	return strings.NewReplacer("/etc/", rig.Dir+"/etc/", "/var/", rig.Dir+"/var/")
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	t.Parallel()
	pages, anchors := inClone(t, "*.md", "docs/*.md", "docs/guides/*.md"), map[string][]string{}
	for name, text := range pages {
		pages[name] = fenced.ReplaceAllString(text, "")
		for _, title := range heading.FindAllStringSubmatch(pages[name], -1) {
			anchors[name] = append(anchors[name], strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
		}
	}
	for name, text := range pages {
		for _, link := range localLink.FindAllStringSubmatch(text, -1) {
			target := name
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(name), link[1])
			}
			if _, err := os.Stat(filepath.Join(harness.Root(t), target)); err != nil || link[2] != "" && !slices.Contains(anchors[target], link[2]) {
				t.Errorf("%s: %s leads nowhere", name, link[0][1:])
			}
		}
	}
}
