package pods

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const (
	// maxBytes bounds a pod's labels and annotations together, since every chunk and document repeats them.
	maxBytes = 8 << 10
	// Kubernetes does not bound an image's name, nor an owner's. No registry or object has a longer one.
	maxImage, maxName = 1 << 10, 253
	// labelOverhead is about what encoding adds to a name and its value.
	labelOverhead = 8
	// mirrorAnnotation holds the hash that names a static pod's folder. The uid is only that of its copy in the API server.
	mirrorAnnotation = "kubernetes.io/config.mirror"
	// manifestAnnotation holds a whole manifest, with any passwords in its environment.
	manifestAnnotation = "kubectl.kubernetes.io/last-applied-configuration"
)

// pod is what is kept of an object. It does not change.
type pod struct {
	namespace, name string
	uid, uidInPath  string
	created         time.Time
	containers      []container
	containerIDs    []string

	labels, annotations        []*chunkpb.Label
	node                       string
	workloadKind, workloadName string
	// leftOut names the labels and annotations that there was no room for.
	leftOut []string
}

func newPod(o *object, chosen []string) *pod {
	meta := &o.Metadata
	p := &pod{
		namespace: meta.Namespace, name: meta.Name, uid: meta.UID, uidInPath: cmp.Or(meta.Annotations[mirrorAnnotation], meta.UID),
		created: meta.Created, containers: slices.Concat(o.Spec.Containers, o.Spec.Init, o.Spec.Ephemeral), node: o.Spec.Node[:min(len(o.Spec.Node), maxName)],
	}
	p.workloadKind, p.workloadName = workloadOf(o)
	for _, status := range slices.Concat(o.Status.Containers, o.Status.Init, o.Status.Ephemeral) {
		for _, id := range []string{status.ID, status.Last.Terminated.ID} {
			if _, id, found := strings.Cut(id, "://"); found {
				p.containerIDs = append(p.containerIDs, id)
			}
		}
	}
	maps.DeleteFunc(meta.Annotations, func(name, _ string) bool { return !isChosen(chosen, name) })
	room := maxBytes
	p.labels = p.fit(meta.Labels, &room)
	p.annotations = p.fit(meta.Annotations, &room)
	return p
}

// isChosen lets * stand for any text, with or without a slash.
func isChosen(patterns []string, name string) bool {
	if name == manifestAnnotation {
		return slices.Contains(patterns, name)
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(strings.ReplaceAll(pattern, "/", " "), strings.ReplaceAll(name, "/", " ")) // the config was validated
		return matches
	})
}

// fit gives the entries that there is room for, sorted by name. Short ones go first, so that a long one crowds out no others.
func (p *pod) fit(entries map[string]string, room *int) (kept []*chunkpb.Label) {
	size := func(name string) int { return len(name) + len(entries[name]) + labelOverhead }
	bySize := func(a, b string) int { return cmp.Or(size(a)-size(b), strings.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(entries), bySize) {
		if size(name) > *room {
			p.leftOut = append(p.leftOut, name)
			continue
		}
		*room -= size(name)
		kept = append(kept, &chunkpb.Label{Name: name, Value: entries[name]})
	}
	slices.SortFunc(kept, func(a, b *chunkpb.Label) int { return strings.Compare(a.Name, b.Name) })
	return kept
}

func (p *pod) isNamedIn(log *Log) bool { return p.name == log.pod && p.namespace == log.namespace }

func (p *pod) indexOf(containerName string) int {
	return slices.IndexFunc(p.containers, func(c container) bool { return c.Name == containerName })
}

func (p *pod) metadataFor(containerName string) *chunkpb.Pod {
	metadata := &chunkpb.Pod{Labels: p.labels, Annotations: p.annotations, Node: p.node, WorkloadKind: p.workloadKind, WorkloadName: p.workloadName}
	if i := p.indexOf(containerName); i >= 0 && len(p.containers[i].Image) <= maxImage {
		metadata.Image = p.containers[i].Image
	}
	return metadata
}
