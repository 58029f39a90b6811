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
type podFields []podField

// podField is a value, or an object if it has members. Its key has no dot.
type podField struct {
	key, value []byte
	kind       document.Kind
	members    podFields
}

func (f *originFields) addPod(catalog *document.Catalog, pod *chunkpb.Pod) {
	if pod.GetUnknown() {
		f.pod.add("kubernetes.pod.unknown", document.Literal, "true")
	}
	f.pod.addIfAny("kubernetes.node.name", pod.GetNode())
	f.pod.addIfAny("kubernetes.workload.kind", pod.GetWorkloadKind())
	f.pod.addIfAny("kubernetes.workload.name", pod.GetWorkloadName())
	f.pod.addIfAny(workloadFields[pod.GetWorkloadKind()], pod.GetWorkloadName())
	f.addPodLabels(catalog, podLabels, pod.GetLabels())
	f.addPodLabels(catalog, podAnnotations, pod.GetAnnotations())
	f.pod.addIfAny("container.image.name", pod.GetImage())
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
		f.pod.add(object+"."+key, document.Text, l.Value)
	}
}

// dedot spells a label as Beats do, so that app.kubernetes.io/name does not make an object of app.
func dedot(name string) string { return strings.ReplaceAll(name, ".", "_") }

func (p *podFields) addIfAny(name, text string) {
	if name != "" && text != "" {
		p.add(name, document.Text, text)
	}
}

// add expects the members of one object in a row.
func (p *podFields) add(name string, kind document.Kind, value string) {
	key, rest, nested := strings.Cut(name, ".")
	if !nested {
		*p = append(*p, podField{key: []byte(key), value: []byte(value), kind: kind})
		return
	}
	if len(*p) == 0 || string((*p)[len(*p)-1].key) != key {
		*p = append(*p, podField{key: []byte(key), kind: document.Object})
	}
	(*p)[len(*p)-1].members.add(rest, kind, value)
}

func (p podFields) set(d *document.Document) { p.setIn(d, document.Root) }

func (p podFields) setIn(d *document.Document, parent document.Field) {
	var content document.Content
	content.Reset(d)
	for i := range p {
		own := &p[i]
		field := content.Member(parent, own.key, own.kind)
		if own.kind == document.Object {
			d.Open(field)
			own.members.setIn(d, field)
		} else {
			d.Set(field, own.kind, own.value)
		}
	}
}
