package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func deployed(rig *harness.Rig, name string) string {
	text, err := os.ReadFile(filepath.Join(harness.Root(rig.T), "deploy", name))
	rig.Must(err)
	return string(text)
}

func byRole(rig *harness.Rig) map[string]*harness.Program {
	return map[string]*harness.Program{"agent": rig.Agent("web-1"), "indexer": rig.Indexer("only")}
}

func TestTheKubernetesConfigsShipAPodsLog(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	const stamp = "2027-01-04T10:00:00.000000000Z stdout "
	rig.Append("log/pods/shop_cart-1_0a1b/app/0.log", stamp+"P in two\n"+stamp+"F  pieces\n")
	rig.Append("log/pods/tailrace_agent-x_2c3d/agent/0.log", stamp+"F its own\n")
	local := strings.NewReplacer("/var/", "$DIR/", "http: :", "# ")
	agent := rig.Agent("node", local.Replace(deployed(rig, "kubernetes/config/agent.yaml")))
	indexer := rig.Indexer("pod", local.Replace(deployed(rig, "kubernetes/config/indexer.yaml")))
	agent.Env = []string{"BROKER=" + rig.Broker, "ELASTICSEARCH=" + rig.EngineURL, "NODE_NAME=node-1", "KUBERNETES_SERVICE_HOST="}
	indexer.Env = agent.Env
	agent.Once()
	indexer.Once()
	rig.WaitForMessages("in two pieces")
}

func TestTheSchemasAreThoseOfTheConfigTypes(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	for role, program := range byRole(rig) {
		if printed, _, err := program.Command("schema"); err != nil || printed != deployed(rig, "schemas/"+role+".schema.json") {
			t.Errorf("the %s's config has changed (%v); run make schemas", role, err)
		}
	}
}

func TestTheSchemasAgreeWithCheck(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	for role, program := range byRole(rig) {
		printed, _, err := program.Command("schema")
		rig.Must(err)
		schema, err := jsonschema.NewCompiler().Compile(rig.Append(role+".json", printed))
		rig.Must(err)
		validate := func(path string) error {
			var config any
			text, err := os.ReadFile(path)
			rig.Must(err)
			rig.Must(yaml.Unmarshal(text, &config))
			text, err = json.Marshal(config)
			rig.Must(err)
			rig.Must(json.Unmarshal(text, &config))
			return schema.Validate(config)
		}
		for keys, valid := range schemaCases[role] {
			program.Configure(keys)
			_, _, checkErr := program.Command("check", "-c", program.Config)
			if err := validate(program.Config); (err == nil) != valid || (checkErr == nil) != valid {
				t.Errorf("%s: the schema gives %v, and check %v", keys, err, checkErr)
			}
		}
		examples, _ := filepath.Glob(filepath.Join(harness.Root(t), "deploy/examples/*"+role+".yaml"))
		if role == "indexer" { // it has every step
			examples = append(examples, filepath.Join(harness.Root(t), "indexer/testdata/cases.yaml"))
		}
		for _, path := range examples {
			if err := validate(path); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

// schemaCases say whether keys are valid.
var schemaCases = map[string]map[string]bool{
	"agent": {
		`sources: {paths: /a.log, rate: 1MB/s, close_idle: 1m30s}`:          true,
		`{sources: {paths: /a}, kafka: {tls: true}, labels: {rack: 7}}`:     true,
		`{sources: {paths: /a}, limits: {open_files: "${NOT_SET:-9}"}}`:     true,
		`{sources: {paths: /a}, notifications: off, limits: {spool: null}}`: true,
		`sources: [{paths: [/a], encodnig: gbk}]`:                           false,
		`sources: [{paths: [/a], close_idle: 30}]`:                          false,
		`sources: [{paths: [/a], close_at_eof: perhaps}]`:                   false,
		`{sources: {paths: /a}, limits: {open_files: many}}`:                false,
		`{sources: {paths: /a}, kafka: {tls: {ca: /ca.pem}}}`:               false,
	},
	"indexer": {
		`pipelines: [{match: apps, multiline: [java, go], steps: [{json: null}, nginx_access]}]`: true,
		`pipelines: [{steps: [{jsno: {}}]}]`:                                                     false,
		`pipelines: [{multiline: {start: [a, b]}}]`:                                              false,
		`elasticsearch: {shards: 1.5}`:                                                           false,
	},
}

func TestShellsAreToldCommandsFlagsAndValues(t *testing.T) {
	t.Parallel()
	programs := byRole(harness.New(t))
	for line, want := range map[string]string{
		"agent sta": "status\n", "agent check --conn": "--connect\n", "agent check -c ": "",
		"indexer dead-letters re": "retry\n", "indexer cat --format j": "json\n",
	} {
		program := programs[strings.Fields(line)[0]]
		program.Env = []string{"COMP_LINE=" + line}
		if got, _, err := program.Command(); got != want || err != nil {
			t.Errorf("%q: got %q, %v", line, got, err)
		}
	}
}
