// Package containerlog reads what the path of a container's log says of its pod and container.
package containerlog

import (
	"iter"
	"regexp"
	"strings"
	"sync"
)

// The fields that a path can give, as documents name them.
const (
	Namespace     = "kubernetes.namespace"
	PodName       = "kubernetes.pod.name"
	PodUID        = "kubernetes.pod.uid"
	ContainerName = "kubernetes.container.name"
	ContainerID   = "container.id"
)

// paths are where the kubelet and Docker keep containers' logs, under any mount point.
// A group's name can hold no dot, so it is that of a field with underscores.
var paths = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(
		`/pods/(?P<kubernetes_namespace>[^/_]+)_(?P<kubernetes_pod_name>[^/_]+)_(?P<kubernetes_pod_uid>[\da-f-]+)/(?P<kubernetes_container_name>[^/]+)/\d+\.log[^/]*$` +
			`|/containers/(?P<kubernetes_pod_name>[^/_]+)_(?P<kubernetes_namespace>[^/_]+)_(?P<kubernetes_container_name>[^/]+)-(?P<container_id>[\da-f]{64})\.log$` +
			`|/containers/(?P<container_id>[\da-f]{64})/[\da-f]{64}-json\.log[^/]*$`)
})

// Fields gives the names and values that a path holds, in its order. It gives none for another file's path.
func Fields(path string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for group, value := range paths().FindStringSubmatch(path) {
			if group > 0 && value != "" && !yield(strings.ReplaceAll(paths().SubexpNames()[group], "_", "."), value) {
				return
			}
		}
	}
}
