package pipeline

import (
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// The objects whose keys a pod chooses. An index maps each as one flattened field.
const (
	podLabels      = "kubernetes.labels"
	podAnnotations = "kubernetes.annotations"
)

// workloadFields are the names that Beats and Elastic Agent give to the built-in kinds of workload.
// Other kinds get none, since anyone may define one, and a kind such as Namespace would clash.
var workloadFields = map[string]string{
	"Deployment": "kubernetes.deployment.name", "StatefulSet": "kubernetes.statefulset.name", "DaemonSet": "kubernetes.daemonset.name",
	"ReplicaSet": "kubernetes.replicaset.name", "CronJob": "kubernetes.cronjob.name", "Job": "kubernetes.job.name",
}

// podFieldNames are all that a pod's metadata may fill.
var podFieldNames = slices.Concat(slices.Sorted(maps.Values(workloadFields)), []string{
	podLabels, podAnnotations, "kubernetes.node.name", "kubernetes.workload.kind", "kubernetes.workload.name", "kubernetes.pod.unknown", "container.image.name",
})

// podFields are what a stream's origin says of its pod. They are set one by one in each document, and not
// as ready JSON, so that steps may change them, and a log's own keys of the same names never repeat a key.
type podFields []podObject

type podObject struct {
	name    []byte
	members []podMember
}

type podMember struct {
	key, value []byte
	kind       document.Kind
}

func (f *originFields) addPod(catalog *document.Catalog, pod *chunkpb.Pod) {
	if pod.GetUnknown() {
		f.pod.add("kubernetes.pod", podMember{[]byte("unknown"), []byte("true"), document.Literal})
	}
	f.pod.addText("kubernetes.node.name", pod.GetNode())
	f.pod.addText("kubernetes.workload.kind", pod.GetWorkloadKind())
	f.pod.addText("kubernetes.workload.name", pod.GetWorkloadName())
	f.pod.addText(workloadFields[pod.GetWorkloadKind()], pod.GetWorkloadName())
	f.addPodLabels(catalog, podLabels, pod.GetLabels())
	f.addPodLabels(catalog, podAnnotations, pod.GetAnnotations())
	f.pod.addText("container.image.name", pod.GetImage())
}

// addPodLabels lets rules read a label by its name in Kubernetes too.
func (f *originFields) addPodLabels(catalog *document.Catalog, object string, labels []*chunkpb.Label) {
	taken := map[string]bool{}
	for _, l := range labels {
		key := dedot(l.Name)
		if key != l.Name {
			f.addReadable(catalog, object+"."+l.Name, l.Value)
		}
		if taken[key] { // Both a.b and a_b are there.
			key += "_"
		}
		taken[key] = true
		f.pod.add(object, podMember{[]byte(key), []byte(l.Value), document.Text})
	}
}

// dedot spells a label as Beats do, so that app.kubernetes.io/name does not make an object of app.
func dedot(name string) string { return strings.ReplaceAll(name, ".", "_") }

func (p *podFields) addText(name, value string) {
	if object, key, found := strings.CutLast(name, "."); found && value != "" {
		p.add(object, podMember{[]byte(key), []byte(value), document.Text})
	}
}

func (p *podFields) add(object string, member podMember) {
	if len(*p) == 0 || string((*p)[len(*p)-1].name) != object {
		*p = append(*p, podObject{name: []byte(object)})
	}
	last := &(*p)[len(*p)-1]
	last.members = append(last.members, member)
}

func (p podFields) set(d *document.Document) {
	var content document.Content
	content.Reset(d)
	for _, object := range p {
		parent := content.Member(document.Root, object.name, document.Object)
		d.Open(parent)
		for _, m := range object.members {
			d.Set(content.FlatMember(parent, m.key), m.kind, m.value)
		}
	}
}
