package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// alertTest holds every sample steady for ten minutes from the program's start, and asks whether the alert fires then.
const alertTest = `rule_files: [%q]
tests:
  - interval: 1m
    promql_expr_test:
      - expr: 'count(ALERTS{alertname=~%q, alertstate="firing"}) > bool 0 or vector(0)'
        eval_time: 10m
        exp_samples: [{value: %d}]
    input_series:
`

// Alerting says whether an alert of deploy/monitoring/alerts.yaml would fire on the running program's metrics,
// were this Prometheus's first sight of them. The name is a regular expression. It needs promtool on PATH.
func (p *Program) Alerting(alert string) bool {
	p.rig.T.Helper()
	_, page := p.Get("/metrics")
	var series strings.Builder
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "process_start_time_seconds ") {
			line = "process_start_time_seconds 0" // promtool's clock begins at 0
		} else if !strings.HasPrefix(line, "tailrace_") {
			continue
		}
		space := strings.LastIndexByte(line, ' ')
		name, labels, _ := strings.Cut(strings.TrimSuffix(line[:space], "}"), "{")
		fmt.Fprintf(&series, "      - {series: %q, values: '%s+0x10'}\n", name+`{job="logs",instance="a",`+labels+"}", strings.TrimSpace(line[space:]))
	}
	// One of the two answers must be right, or else promtool has failed.
	var complaints []byte
	for firing := range 2 {
		test := filepath.Join(p.rig.T.TempDir(), "alerts_test.yaml")
		rules := filepath.Join(Root(p.rig.T), "deploy", "monitoring", "alerts.yaml")
		p.rig.Must(os.WriteFile(test, append(fmt.Appendf(nil, alertTest, rules, alert, firing), series.String()...), 0o600))
		output, err := exec.Command("promtool", "test", "rules", test).CombinedOutput()
		if err == nil {
			return firing == 1
		}
		complaints = fmt.Appendf(complaints, "%v\n%s", err, output)
	}
	p.rig.T.Fatalf("promtool: %s", complaints)
	return false
}

// WaitForAlert returns once Alerting says so.
func (p *Program) WaitForAlert(alert string) {
	p.rig.T.Helper()
	p.rig.WaitFor("the alert "+alert, func() bool { return p.Alerting(alert) })
}
