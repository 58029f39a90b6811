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

// Pattern matches where the kubelet and Docker keep containers' logs, under any mount point. It is one of the indexer's built-in rules.
const Pattern = `/pods/(?P<kubernetes.namespace>[^/_]+)_(?P<kubernetes.pod.name>[^/_]+)_(?P<kubernetes.pod.uid>[\da-f-]+)/(?P<kubernetes.container.name>[^/]+)/\d+\.log[^/]*$` +
	`|/containers/(?P<kubernetes.pod.name>[^/_]+)_(?P<kubernetes.namespace>[^/_]+)_(?P<kubernetes.container.name>[^/]+)-(?P<container.id>[\da-f]{64})\.log$` +
	`|/containers/(?P<container.id>[\da-f]{64})/[\da-f]{64}-json\.log[^/]*$`

// paths is Pattern with underscores in its groups' names, since package regexp takes no dots there.
var paths = sync.OnceValue(func() *regexp.Regexp {
	undot := func(name string) string { return strings.ReplaceAll(name, ".", "_") }
	return regexp.MustCompile(regexp.MustCompile(`<[\w.]+>`).ReplaceAllStringFunc(Pattern, undot))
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
