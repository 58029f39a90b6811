package health

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
)

func TestVersion1StaysReadable(t *testing.T) {
	var golden bytes.Buffer
	if err := json.Compact(&golden, must(os.ReadFile("testdata/report_v1.json"))); err != nil {
		t.Fatal(err)
	}
	if again := must(Decode(golden.Bytes())).Encode(); !bytes.Equal(again, golden.Bytes()) {
		t.Errorf("it is written as %s", again)
	}
	for value, want := range map[string]string{`{"version":2,"id":7}`: "upgrade", `{"id":"a"}`: "other producers", "text": "other producers"} {
		if _, err := Decode([]byte(value)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", value, err)
		}
	}
}

func FuzzReports(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/report_v1.json")))
	f.Fuzz(func(t *testing.T, value []byte) {
		report, err := Decode(value)
		if err != nil {
			return
		}
		overview := Merge([]*Report{report}, nil, report.Sent).Shown(true)
		overview.Gauges(func(name string, value float64, help string, labels prometheus.Labels) {
			prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
		})
		if err := overview.Print(io.Discard); err != nil {
			t.Fatal(err)
		}
	})
}

func TestReplicasAreJudgedTogether(t *testing.T) {
	replica := func(id, rules string, age time.Duration, failed uint64) *Report {
		return &Report{
			ID: id, Member: id, Host: id, Rules: rules, Started: start.Add(-time.Hour), Sent: start.Add(-age), Engine: Engine{State: OK},
			Archive: &Lag{State: OK, Waiting: 2, Seconds: int64(failed)}, Pipelines: map[string][]Source{"shop": {{Name: "app", Events: 10, Failed: failed}}},
		}
	}
	well, cutOff := replica("well", "new", 0, 1), replica("cut-off", "new", time.Minute, 2)
	cutOff.Engine = Engine{State: Unreachable, Problem: "no route"}
	killed, stopped := replica("killed", "new", time.Minute, 4), replica("stopped", "old", 0, 8)
	stopped.Stopped = true
	restarted := replica("restarted", "old", time.Minute, 0)
	restarted.Host, well.Started = "well", start.Add(-time.Minute)
	o := Merge([]*Report{well, cutOff, killed, stopped, restarted, replica("long-gone", "new", time.Hour, 9)},
		map[string]Member{"well": {Partitions: 3}, "cut-off": {Partitions: 4}, "older": {Name: "10.0.0.9 #1f2e", Partitions: 5}}, start)

	var states []string
	for _, x := range o.Indexers {
		states = append(states, fmt.Sprint(x.ID, " ", x.State, " ", x.Partitions))
	}
	if want := []string{"killed silent 0", "cut-off ok 4", "well ok 3", "older unknown 5", "stopped stopped 0"}; !slices.Equal(states, want) {
		t.Errorf("the indexers are %q", states)
	}
	if o.Engine != (Engine{Unreachable, "from cut-off: no route"}) || *o.Archive != (Lag{State: OK, Waiting: 4, Seconds: 2}) || o.Forward != nil {
		t.Errorf("the outputs are %+v, %+v and %+v", o.Engine, o.Archive, o.Forward)
	}
	if counts := o.Pipelines[0].Counts; counts != (Counts{Events: 30, Failed: 7}) {
		t.Errorf("the counts are %+v", counts)
	}
}

func TestAnyGroupHasATopic(t *testing.T) {
	for _, group := range []string{"team a/logs", "é.", strings.Repeat("g", 300)} {
		if err := kafkaclient.ValidateTopic(Topic(group).Name); err != nil {
			t.Error(err)
		}
	}
}

func TestLogTextStaysOnLoopback(t *testing.T) {
	for _, c := range []struct {
		setting            LogText
		from, host, header string
		shown              bool
	}{
		{"", "127.0.0.1:5000", "127.0.0.1:9702", "Referer: http://127.0.0.1:9702/", true},
		{"loopback", "[::1]:5000", "localhost:8080", "", true},
		{"", "192.0.2.1:5000", "localhost", "", false},
		{"", "127.0.0.1:5000", "logs.example.com", "", false},
		{"", "127.0.0.1:5000", "localhost", "X-Forwarded-For: 127.0.0.1", false},
		{"", "127.0.0.1:5000", "localhost", "Forwarded: for=192.0.2.1", false},
		{"", "127.0.0.1:5000", "localhost", "X-Real-IP: 192.0.2.1", false},
		{"", "127.0.0.1:5000", "localhost", "Via: 1.1 proxy", false},
		{"", "127.0.0.1:5000", "localhost", "Referer: https://logs.example.com/", false},
		{"everyone", "192.0.2.1:5000", "logs.example.com", "", true},
		{"nobody", "127.0.0.1:5000", "localhost", "", false},
	} {
		r := httptest.NewRequestWithContext(t.Context(), "GET", "/api/fleet", nil)
		r.RemoteAddr, r.Host = c.from, c.host
		if name, value, found := strings.Cut(c.header, ": "); found {
			r.Header.Set(name, value)
		}
		if c.setting.ShownTo(r) != c.shown || c.setting.Validate() != nil {
			t.Errorf("wrong for %+v", c)
		}
	}
	if LogText("true").Validate() == nil {
		t.Error("an unknown value is accepted")
	}
}
