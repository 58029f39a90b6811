package settings

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/config"
)

func TestTheKubernetesKey(t *testing.T) {
	for value, want := range map[string]string{
		`true`: "on", `false`: "off", `{}`: "on", `{annotations: team}`: "on", `{enabled: false, node: a}`: "off",
		`{server: 'https://[::1]:6443/', token_file: /no/such/file, node: node-1.example.com}`: "on",
		`{annotations: 'a, b'}`:                   "write a list",
		`{node: 'a,spec.nodeName!=b'}`:            "not a node's name",
		`{server: '127.0.0.1:6443'}`:              "not the URL of an API server",
		`{server: 'https://me:secret@127.0.0.1'}`: "name a token_file",
		`{annotation: team}`:                      "annotations",
	} {
		c, got := Default(), "off"
		if err := config.Parse("agent.yaml", fmt.Appendf(nil, "kafka: {brokers: [127.0.0.1:1]}\nsources: [{paths: /a.log, kubernetes: %s}]", value), c); err != nil {
			got = err.Error()
		} else if c.Sources[0].Kubernetes.On() {
			got = "on"
		}
		isValid := want == "on" || want == "off"
		if !strings.Contains(got, want) || (isValid && got != want) || strings.Contains(got, "secret") {
			t.Errorf("%s: got %s, want %s", value, got, want)
		}
	}
}
