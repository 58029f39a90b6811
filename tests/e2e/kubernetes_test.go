package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/testdoubles/fakekube"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

func criLine(text string) string { return "2027-01-04T10:00:00.000000000Z stdout F " + text + "\n" }

// withPod describes a document by its message and these fields, whose keys have no dots.
func withPod(fields ...string) func(harness.Document) string {
	return func(d harness.Document) string {
		text := d.Message
		for _, field := range fields {
			var value any
			_ = json.Unmarshal(d.Source, &value) // It has been decoded once.
			for key := range strings.SplitSeq(field, ".") {
				object, _ := value.(map[string]any)
				value = object[key]
			}
			if value != nil {
				text += fmt.Sprint(" ", value)
			}
		}
		return text
	}
}

func TestPodsLogsCarryTheirMetadata(t *testing.T) {
	t.Parallel()
	rig, server := harness.New(t), fakekube.New(t)
	cart := fakekube.Pod{
		Namespace: "shop", Name: "cart-7d9c-x2", UID: "a1", Node: "node-1", Owner: "ReplicaSet/cart-7d9c",
		Labels:      map[string]string{"app": "cart", "app.kubernetes.io/name": "basket", "pod-template-hash": "7d9c"},
		Annotations: map[string]string{"example.com/team": "pay", "password": "secret"},
	}
	server.Put(cart)
	rig.Append("log/"+cart.Log("app"), criLine("from cart"))
	agent := rig.Agent("node-1", `sources: [{name: pods, paths: [$DIR/log/pods/*/*/*.log], kubernetes: {annotations: 'example.com/*', `+server.Settings("node-1")+`}}]`).Start()
	indexer := rig.Indexer("only", `pipelines: [{match: {kubernetes: {labels: {app.kubernetes.io/name: basket}}}, index: '$PREFIX-{kubernetes.deployment.name}'}]`).Start()
	describe := withPod("kubernetes.labels", "kubernetes.annotations", "kubernetes.node.name", "container.image.name")
	first := "from cart map[app:cart app_kubernetes_io/name:basket pod-template-hash:7d9c] map[example_com/team:pay] node-1 cart-7d9c-x2/app:1"
	if index := rig.WaitForDocuments(describe, first)[0].Index; index != rig.Prefix+"-cart" {
		t.Errorf("the index is %s", index)
	}

	// This pod is gone before its log is found, and its log is a link into Docker's folder.
	job := fakekube.Pod{Namespace: "shop", Name: "job", UID: "b2", Node: "node-1", Labels: map[string]string{"app": "job"}}
	server.Put(job)
	server.Delete(job)
	link := rig.Path("log/" + job.Log("setup"))
	rig.Must(os.MkdirAll(filepath.Dir(link), 0o755))
	rig.Must(os.Symlink(rig.Append("docker/containers/c3/c3-json.log", `{"log":"from job\n","stream":"stdout","time":"2027-01-04T10:00:00Z"}`+"\n"), link))
	rig.WaitForDocuments(describe, first, "from job map[app:job] node-1 job/setup:1")

	indexer.Stop()
	wantPrinted(t, inspect(t, indexer, true, "verify"), agrees)
	wantPrinted(t, inspect(t, indexer, true, "replay", "--prefix=v2-", "--dry-run"), "v2-"+rig.Prefix+"-cart", `"app_kubernetes_io/name":"basket"`)

	server.Refuse(http.StatusForbidden, "list", "watch")
	agent.WaitForLog("ClusterRole")
	if status, _, _ := agent.Command("status", "-c", "$CONFIG"); !strings.Contains(status, "ClusterRole") {
		t.Errorf("status says:\n%s", status)
	}
	if report, _, err := agent.Command("check", "-c", "$CONFIG", "--connect"); err == nil || !strings.Contains(report, "ClusterRole") {
		t.Errorf("check gives %v, and says:\n%s", err, report)
	}
}
