//go:build real

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/testdoubles/fakekube"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

func TestGuides(t *testing.T) {
	t.Parallel()
	// These guides need more than the servers of `make up`.
	provide := map[string]func(*reader){"journal-and-firewall.md": provideJournalAndPort, "kubernetes.md": provideCluster}
	for path := range inClone(t, "docs/guides/*.md") {
		guide := filepath.Base(path)
		t.Run(guide, func(t *testing.T) {
			t.Parallel()
			r := newReader(t)
			if more := provide[guide]; more != nil {
				more(r)
			}
			r.follow(guide)
		})
	}
}

func provideJournalAndPort(r *reader) {
	r.wrapper = r.Journald().Flush().Wrapper()
	address := r.ReserveAddress()
	r.swaps = append(r.swaps, "127.0.0.1:5514", address.String(), "127.0.0.1 --port 5514", fmt.Sprint(address.Addr(), " --port ", address.Port()))
}

// provideCluster gives the reader a real API server. The test plays the kubelet: it runs the programs with the
// configs that the guide has applied, and writes the log of the guide's pod.
func provideCluster(r *reader) {
	cluster, err := servers.NewKubernetes(r.t.Context(), r.t.TempDir())
	r.Must(err)
	r.t.Cleanup(func() { r.Must(cluster.Stop()) })
	r.Must(cluster.Start(r.t.Context()))
	r.Must(os.Symlink(cluster.KubectlPath(), r.Path("bin/kubectl")))
	r.env = append(r.env, "KUBECONFIG="+cluster.Kubeconfig(), "KUBECACHEDIR="+r.Path("kube-cache"))
	r.swaps = append(r.swaps, "kafka.example:9092", r.Broker, "http://es.example:9200", r.EngineURL)
	node := &kubernetesRig{Rig: r.Rig, t: r.t, cluster: cluster}
	r.after = map[string]func(){"kubectl run": func() {
		pod := node.awaitPods("team", 1)[0]
		node.kubectl(fmt.Sprintf("{apiVersion: v1, kind: Binding, metadata: {name: %s}, target: {name: node-1}}", pod.Name), "create", "-f", "-")
		node.runApplied(pod)
	}}
}

// runApplied ships the pod's log with the ConfigMaps that the cluster has.
func (r *kubernetesRig) runApplied(pod fakekube.Pod) {
	var configMaps struct {
		Items []struct{ Data map[string]string }
	}
	r.Must(json.Unmarshal([]byte(r.kubectl("", "-n", "tailrace", "get", "configmaps", "-o", "json")), &configMaps))
	applied := map[string]string{}
	for _, item := range configMaps.Items {
		maps.Copy(applied, item.Data)
	}
	token := r.Append("token", r.kubectl("", "-n", "tailrace", "create", "token", "agent"))
	local := strings.NewReplacer("/var/", "$DIR/", "http: :", "# ",
		"kubernetes: true", fmt.Sprintf("kubernetes: {server: 'https://%s', token_file: %s, ca_file: %s}", r.cluster.API.Address, token, r.cluster.CAFile))
	r.Append("log/"+pod.Log(pod.Name), criLine("hello"))
	for _, program := range []*harness.Program{r.Agent("node-1", local.Replace(applied["agent.yaml"])), r.Indexer("pod", local.Replace(applied["indexer.yaml"]))} {
		program.Env = []string{"NODE_NAME=node-1", "BROKER=" + applied["BROKER"], "ELASTICSEARCH=" + applied["ELASTICSEARCH"]}
		program.Once()
	}
}
