package fleet

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/internal/format/heartbeat"
	"github.com/tailrace-logs/tailrace/proto/fleetpb"
)

func TestSearch(t *testing.T) {
	many := map[string]string{"env": "prod", "team": "Site Reliability"}
	for i := range 200 {
		many[fmt.Sprintf("label%03d", i)] = strings.Repeat("v", 30)
	}
	f := newFleet(10)
	f.hear(one, "a", 0, &fleetpb.Heartbeat{Labels: heartbeat.Labels(many)})
	f.hear(one, "b", 0, &fleetpb.Heartbeat{Labels: "env=prod-eu team=site", Problem: "mode=ro is set"})
	f.hear(one, "c", 0, &fleetpb.Heartbeat{Labels: "myenv=prod"})
	for query, want := range map[string]string{
		"env=prod": "a", `ENV="Prod"`: "a", "env=prod-eu": "b", "env=pro": "", "env=": "ba", "prod": "bac", "prod ok": "ac",
		"label100=" + strings.Repeat("v", 30): "a", "team=site": "b", `team="site reliability"`: "a",
		`"mode=ro is"`: "b", `"is set`: "b", "ok failing": "", " ": "bac",
	} {
		var got string
		for _, h := range f.Report(Query{Words: []string{query}}).Hosts {
			got += h.Name
		}
		if got != want {
			t.Errorf("%s finds %q, want %q", query, got, want)
		}
	}
}

func FuzzSearch(f *testing.F) {
	f.Add("env", "prod eu", `ok "a b" c=`)
	f.Fuzz(func(t *testing.T, name, value, query string) {
		h := &host{Labels: heartbeat.Label(name, value)}
		parseSearch([]string{query}).finds(h, now)
		isPlain := !strings.ContainsAny(name, " =") && !strings.ContainsAny(name+value, "\"\t\n\f\r")
		if isPlain && !parseSearch([]string{h.Labels}).finds(h, now) {
			t.Errorf("the label %q does not find its host", h.Labels)
		}
	})
}

// BenchmarkSearch takes the page's first screen from 10,000 hosts of 16 labels each.
func BenchmarkSearch(b *testing.B) {
	const hosts = 10_000
	f := newFleet(hosts)
	for i := range hosts {
		labels := map[string]string{"env": "prod"}
		for j := range 15 {
			labels[fmt.Sprintf("example.com/label-%d", j)] = fmt.Sprintf("Value-%d", i*j)
		}
		f.hear(one, fmt.Sprintf("web-%05d.eu-west.example", i), time.Second, &fleetpb.Heartbeat{Labels: heartbeat.Labels(labels)})
	}
	for _, query := range []string{"", "env=prod web-0"} {
		b.Run(query, func(b *testing.B) {
			for b.Loop() {
				f.Report(Query{Words: []string{query}, Limit: hostsPerPage})
			}
		})
	}
}
