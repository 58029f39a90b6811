package pipeline

import (
	"errors"
	"maps"

	"github.com/tailrace-logs/tailrace/indexer/internal/glob"
	"github.com/tailrace-logs/tailrace/internal/format/containerlog"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// KubernetesMatch picks the logs of pods. The namespace and the container come from the path, so they are known even if the pod is not.
type KubernetesMatch struct {
	Namespace []string            `yaml:"namespace" json:"namespace,omitempty"`
	Container []string            `yaml:"container" json:"container,omitempty"`
	Labels    map[string][]string `yaml:"labels" json:"labels,omitempty"`
}

// IsZero says whether it matches every stream.
func (m KubernetesMatch) IsZero() bool { return len(m.Namespace)+len(m.Container)+len(m.Labels) == 0 }

func (m KubernetesMatch) validate() error {
	return errors.Join(validateGlobs(m.Namespace, "namespace"), validateGlobs(m.Container, "container"), validateLabelGlobs(m.Labels))
}

func (m KubernetesMatch) matches(o *chunkpb.Origin) bool {
	if m.IsZero() {
		return true
	}
	path := maps.Collect(containerlog.Fields(o.Path))
	isCalled := func(name, wanted string) bool { return name == wanted || dedot(name) == wanted }
	return path[containerlog.Namespace] != "" && hasLabels(o.Pod.GetLabels(), m.Labels, isCalled) &&
		glob.Extended.Selects(m.Namespace, path[containerlog.Namespace]) && glob.Extended.Selects(m.Container, path[containerlog.ContainerName])
}
