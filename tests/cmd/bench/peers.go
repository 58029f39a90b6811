package main

import (
	"context"
	"embed"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

//go:embed peers
var peerConfigs embed.FS

// peer is another project's program, which is run if it is on PATH.
type peer struct {
	name, binary string
	args         []string
	// edge and central are its configs under peers/. With no central one it runs only at the edge.
	edge, central string
	// joining is its edge config that sends whole events, as its central one reads them. Without one it has no whole bill.
	joining string
	// linesIn counts the lines in one of its Kafka records.
	linesIn func(record []byte) int
}

var peers = []peer{
	{"Fluent Bit", "fluent-bit", []string{"-q", "-c", "$CONFIG"}, "edge-fluent-bit.conf", "central-fluent-bit.yaml", "joining-fluent-bit.yaml", oneLine},
	{"file.d", "file.d", []string{"--config", "$CONFIG", "--http", "off"}, "edge-file.d.yaml", "central-file.d.yaml", "", oneLine},
	{"rsyslog", "rsyslogd", []string{"-n", "-iNONE", "-f", "$CONFIG"}, "edge-rsyslog.conf", "central-rsyslog.conf", "", oneLine},
	{"OpenTelemetry Collector", "otelcol", []string{"--config", "$CONFIG"}, "edge-otelcol.yaml", "", "", linesInOTLP},
}

var nameMissingPeers sync.Once

func (b *bench) peers() (found []peer) {
	var missing []string
	for _, p := range peers {
		if _, err := exec.LookPath(p.binary); err != nil {
			missing = append(missing, p.binary)
		} else if b.wants(p) {
			found = append(found, p)
		}
	}
	if len(missing) > 0 {
		nameMissingPeers.Do(func() { fmt.Printf("Not on PATH: %s.\n\n", strings.Join(missing, ", ")) })
	}
	return found
}

// withRsyslog adds Debian's rsyslog with this config, unless there is an rsyslog already or --peers leaves it out.
func (b *bench) withRsyslog(others []peer, config string) []peer {
	isRsyslog := func(p peer) bool { return p.binary == "rsyslogd" }
	debians := peers[slices.IndexFunc(peers, isRsyslog)]
	if slices.ContainsFunc(others, isRsyslog) || !b.wants(debians) {
		return others
	}
	binary, err := servers.Rsyslog(context.Background())
	harness.Must(b, err)
	debians.binary = binary
	debians.edge = config
	return append(others, debians)
}

func (b *bench) wants(p peer) bool { return len(b.Peers) == 0 || slices.Contains(b.Peers, p.binary) }

// start fills the config's template with values, and then with the rig's variables.
func (p peer) start(rig *harness.Rig, config string, values any) *harness.Program {
	parsed, err := template.New(config).Delims("<%", "%>").ParseFS(peerConfigs, "peers/"+config)
	rig.Must(err)
	var text strings.Builder
	rig.Must(parsed.Execute(&text, values))
	return rig.Foreign(p.binary, config, text.String()).Launch(p.args...)
}
