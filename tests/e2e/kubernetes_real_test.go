//go:build real

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/testdoubles/fakekube"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

// kubernetesRig has a real control plane, to which the manifests have been applied.
type kubernetesRig struct {
	*harness.Rig
	t       *testing.T
	cluster *servers.Kubernetes
	// link is the agents' way to the API server.
	link      *harness.Link
	tokenFile string
}

func TestKubernetes(t *testing.T) {
	t.Parallel()
	cluster, err := servers.NewKubernetes(t.Context(), t.TempDir())
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, cluster.Stop()) })
	harness.Must(t, cluster.Start(t.Context()))
	_, err = cluster.Kubectl(t.Context(), "", "apply", "--warnings-as-errors", "-k", filepath.Join(harness.Root(t), "deploy/kubernetes"))
	harness.Must(t, err)
	for name, test := range map[string]func(*kubernetesRig){
		"the agent may list and watch pods and nothing else": (*kubernetesRig).rights,
		"the agent's pod is admitted with its token":         (*kubernetesRig).daemonSet,
		"KEDA takes the number of replicas over":             (*kubernetesRig).keda,
		"documents carry their pods":                         (*kubernetesRig).metadata,
		"250 pods take little memory":                        (*kubernetesRig).memory,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := &kubernetesRig{Rig: harness.New(t), t: t, cluster: cluster}
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			r.Must(err)
			r.link = harness.NewLink(t, listener, cluster.API.Address)
			r.tokenFile = r.Append("token", r.kubectl("", "-n", "tailrace", "create", "token", "agent"))
			test(r)
		})
	}
}

func (r *kubernetesRig) kubectl(stdin string, args ...string) string {
	r.t.Helper()
	out, err := r.cluster.Kubectl(r.t.Context(), stdin, args...)
	r.Must(err)
	return out
}

// agent has the manifests' config, and the variables of a pod.
func (r *kubernetesRig) agent(node string) *harness.Program {
	agent := r.Agent(node, strings.NewReplacer(
		"/var/", "$DIR/", "http: :", "# ", `brokers: ["${BROKER}"]`, "brokers: $BROKERS",
		"kubernetes: true", fmt.Sprintf("kubernetes: {annotations: example.com/*, token_file: %s, ca_file: %s}", r.tokenFile, r.cluster.CAFile),
	).Replace(deployed(r.Rig, "kubernetes/config/agent.yaml")), harness.WithHTTP)
	host, port, _ := net.SplitHostPort(r.link.Address())
	agent.Env = []string{"NODE_NAME=" + node, "KUBERNETES_SERVICE_HOST=" + host, "KUBERNETES_SERVICE_PORT=" + port}
	return agent
}

// awaitPods gives the pods that have a label, once there are so many.
func (r *kubernetesRig) awaitPods(label string, count int) (pods []fakekube.Pod) {
	r.WaitFor(fmt.Sprint(count, " pods with ", label), func() bool {
		pods = nil
		const names = `jsonpath={range .items[*]}{.metadata.namespace} {.metadata.name} {.metadata.uid}{"\n"}{end}`
		for line := range strings.Lines(r.kubectl("", "get", "pods", "-A", "-l", label, "-o", names)) {
			words := strings.Fields(line)
			pods = append(pods, fakekube.Pod{Namespace: words[0], Name: words[1], UID: words[2]})
		}
		return len(pods) == count
	})
	return pods
}

func (r *kubernetesRig) rights() {
	token, err := os.ReadFile(r.tokenFile)
	r.Must(err)
	asAgent := "--token=" + strings.TrimSpace(string(token))
	for _, namespace := range []string{"tailrace", "default"} {
		rules := func(user string) []string {
			return strings.Split(strings.Join(strings.FieldsFunc(r.kubectl("", "auth", "can-i", "--list", "-n", namespace, user), func(c rune) bool { return c == ' ' }), " "), "\n")
		}
		anyAccount := rules("--as=system:serviceaccount:tailrace:nobody")
		own := slices.DeleteFunc(rules(asAgent), func(rule string) bool {
			return slices.ContainsFunc(anyAccount, func(other string) bool { return strings.TrimSpace(other) == strings.TrimSpace(rule) })
		})
		if len(own) != 1 || strings.TrimSpace(own[0]) != "pods [] [] [list watch]" {
			r.t.Errorf("in %s the agent may do more than any account: %q", namespace, own)
		}
	}
	for _, command := range []string{"get secrets", "get pod any", "logs any", "delete pod any", "get nodes", "create configmap any"} {
		if _, err := r.cluster.Kubectl(r.t.Context(), "", append(strings.Fields(command), "-n", "tailrace", asAgent)...); !strings.Contains(fmt.Sprint(err), "forbidden") {
			r.t.Errorf("kubectl %s gives %v", command, err)
		}
	}

	r.Must(os.WriteFile(r.tokenFile, []byte(r.kubectl("", "create", "token", "default")), 0o600))
	if report, _, err := r.agent("node-0").Command("check", "-c", "$CONFIG", "--connect"); err == nil || !strings.Contains(report, "cannot list") || !strings.Contains(report, "ClusterRole") {
		r.t.Errorf("with another account's token, check gives %v, and says:\n%s", err, report)
	}
}

func (r *kubernetesRig) daemonSet() {
	r.kubectl("{apiVersion: v1, kind: Node, metadata: {name: node-3, labels: {kubernetes.io/os: linux}}}", "create", "-f", "-")
	pod := r.awaitPods("app.kubernetes.io/name=tailrace-agent", 1)[0]
	manifest := r.kubectl("", "-n", "tailrace", "get", "pod", pod.Name, "-o", "yaml")
	for _, want := range []string{
		"serviceAccountName: agent", "mountPath: /var/run/secrets/kubernetes.io/serviceaccount", "fieldPath: spec.nodeName", "mountPath: /var/lib/docker/containers",
	} {
		if !strings.Contains(manifest, want) {
			r.t.Errorf("the pod lacks %s", want)
		}
	}
}

func (r *kubernetesRig) keda() {
	r.Must(os.CopyFS(r.Path("manifests"), os.DirFS(filepath.Join(harness.Root(r.t), "deploy/kubernetes"))))
	enabled := strings.Replace(deployed(r.Rig, "kubernetes/kustomization.yaml"), "# components:", "components:", 1)
	r.Must(os.WriteFile(r.Path("manifests/kustomization.yaml"), []byte(enabled), 0o644))
	if all := r.kubectl("", "kustomize", r.Path("manifests")); !strings.Contains(all, "kind: ScaledObject\nmetadata:\n  name: indexer\n  namespace: tailrace") || strings.Contains(all, " replicas:") {
		r.t.Errorf("the manifests are:\n%s", all)
	}
}

// workload is a manifest with pods on a node. kind, name and the keys of its spec come first.
const workload = `
apiVersion: %s
kind: %s
metadata: {name: %s}
spec:
  %s
  template:
    metadata:
      labels: {app: %[3]s, app.kubernetes.io/name: %[3]s-name, app.kubernetes.io/part-of: shop}
      annotations: {example.com/team: pay, password: secret}
    spec:
      nodeName: node-1
      restartPolicy: %[5]s
      initContainers: [{name: setup, image: 'setup:1'}]
      containers: [{name: app, image: '%[3]s:1'}]
`

func (r *kubernetesRig) metadata() {
	run := func(name, manifest string) fakekube.Pod {
		r.kubectl(manifest, "create", "-f", "-")
		return r.awaitPods("app="+name, 1)[0]
	}
	write := func(pod fakekube.Pod, container, text string) { r.Append("log/"+pod.Log(container), criLine(text)) }
	var want []string
	expect := func(more ...string) {
		r.t.Helper()
		want = append(want, more...)
		r.WaitForDocuments(withPod("kubernetes.labels.app", "kubernetes.annotations", "kubernetes.workload", "container.image.name", "kubernetes.pod.unknown"), want...)
	}
	cart := run("cart", fmt.Sprintf(workload, "apps/v1", "Deployment", "cart", "selector: {matchLabels: {app: cart}}", "Always"))
	write(cart, "app", "listed")
	agent := r.agent("node-1")
	agent.Succeeds("check", "-c", "$CONFIG", "--connect")
	agent.Start()
	r.Indexer("only").Start()
	const team = "map[example_com/team:pay]"
	expect("listed cart " + team + " map[kind:Deployment name:cart] cart:1")

	db := run("db", fmt.Sprintf(workload, "apps/v1", "StatefulSet", "db", "selector: {matchLabels: {app: db}}", "Always"))
	r.kubectl("", "delete", "pod", db.Name, "--force")
	write(db, "setup", "deleted")
	r.kubectl("", "debug", cart.Name, "--container=debug", "--image=debug:1", "--profile=general")
	write(cart, "debug", "ephemeral")
	static := run("static", `{apiVersion: v1, kind: Pod, metadata: {name: etcd-node-1, labels: {app: static}, annotations: {kubernetes.io/config.mirror: 0123abcd}},
		spec: {nodeName: node-1, containers: [{name: app, image: 'etcd:1'}]}}`)
	static.UID = "0123abcd"
	write(static, "app", "mirrored")
	expect("deleted db "+team+" map[kind:StatefulSet name:db] setup:1", "ephemeral cart "+team+" map[kind:Deployment name:cart] debug:1", "mirrored static etcd:1")

	r.link.Down()
	job := run("backup", fmt.Sprintf(workload, "batch/v1", "Job", "backup", "backoffLimit: 0", "Never"))
	write(job, "app", "away")
	write(cart, "app", "meanwhile")
	expect("meanwhile cart "+team+" map[kind:Deployment name:cart] cart:1", "away true")
	r.link.Up()
	write(job, "setup", "back")
	expect("back backup " + team + " map[kind:Job name:backup] setup:1")

	wantHits(r.t, r.Rig, map[string]int{
		"kubernetes.labels.app:cart": 3, `kubernetes.labels.app_kubernetes_io\/name:db-name`: 1, `kubernetes.annotations.example_com\/team:pay`: 5,
		"kubernetes.deployment.name:cart AND kubernetes.node.name:node-1": 3, "kubernetes.pod.unknown:true": 1, "_exists_:error.message": 0,
	})
	var mappings map[string]any
	r.Request(http.MethodGet, "/$PREFIX-*/_mapping", "", &mappings)
	if text := fmt.Sprint(mappings); strings.Contains(text, "app_kubernetes_io") || strings.Contains(text, "example_com") {
		r.t.Errorf("labels have become fields of their own: %s", text)
	}
}

// memory has pods of about 15 KB each as the API server sends them, with two containers that both write.
func (r *kubernetesRig) memory() {
	const pods, lines, limitMiB = 250, 200, 48
	var labels, variables []string
	for i := range 12 {
		labels = append(labels, fmt.Sprintf("app.example.com/label-%d: the-value-of-label-%[1]d", i))
		variables = append(variables, fmt.Sprintf("{name: VARIABLE_%d, value: %s}", i, strings.Repeat("v", 60)))
	}
	r.kubectl(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: many}, spec: {replicas: %d, selector: {matchLabels: {app: many}}, template: {
		metadata: {labels: {app: many, %s}, annotations: {example.com/team: pay, other.io/status: %s}},
		spec: {nodeName: node-2, containers: [{name: app, image: 'app:1', env: [%s]}, {name: proxy, image: 'proxy:1', env: [%[4]s]}]}}}}`,
		pods, strings.Join(labels, ", "), strings.Repeat("s", 6000), strings.Join(variables, ", ")), "create", "-f", "-")
	written := 0
	for _, pod := range r.awaitPods("app=many", pods) {
		for _, container := range []string{"app", "proxy"} {
			text := strings.Repeat(criLine("a line of "+pod.UID), lines)
			r.Append("log/"+pod.Log(container), text)
			written += len(text)
		}
	}
	agent := r.agent("node-2").Start()
	agent.WaitForMetric("tailrace_agent_sent_bytes_total", float64(written))
	peak := agent.Usage().PeakMiB
	r.t.Logf("with %d pods the agent's peak is %.1f MiB", pods, peak)
	if unknown := agent.Metric("tailrace_agent_unknown_pods_total"); peak > limitMiB || unknown > 0 {
		r.t.Errorf("the peak is %.1f MiB, and %v pods are unknown", peak, unknown)
	}
}
