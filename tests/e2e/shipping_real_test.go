//go:build real

package e2e

import (
	"bytes"
	"os"
	"regexp"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

func TestTheServersOwnLogsArriveByteForByte(t *testing.T) {
	t.Parallel()
	rig, set := harness.New(t), servers.FromEnvironment()
	format := audit.Format{Start: regexp.MustCompile(`^\[\d{4}-\d\d-\d\d[ T]`)}
	var files []audit.File
	for host, server := range map[string]*servers.Server{"broker": set.Kafka(), "engine": set.Search()} {
		// A copy, since the servers log more as this test uses them.
		log, err := os.ReadFile(server.Log())
		rig.Must(err)
		path := rig.Append(host+"/server.log", string(log[:bytes.LastIndexByte(log, '\n')+1]))
		files = append(files, audit.File{Host: host, Path: path, Format: format})
		rig.Agent(host, "sources: [{name: "+host+", paths: ["+path+"]}]").Once()
	}
	rig.Indexer("only", "pipelines: [{multiline: {start: '"+format.Start.String()+"'}}]").Once()
	result := rig.Verify(files...)
	if t.Log(result); result.Events < 100 {
		t.Error("want the servers to have logged at least 100 events")
	}
}
