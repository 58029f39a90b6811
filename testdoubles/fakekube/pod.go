package fakekube

import (
	"strconv"
	"strings"
	"time"
)

// Pod has a container named app and an init container named setup, whose images are named after it and them.
type Pod struct {
	Namespace, Name, UID, Node string
	Created                    time.Time
	Labels, Annotations        map[string]string
	// Owner is its controller, as in ReplicaSet/cart-7d9c.
	Owner string
	// ContainerID is that of app, once it runs.
	ContainerID string
	// Debugged gives it an ephemeral container named debug.
	Debugged bool
}

// Log is the kubelet's path for a container's first log, below /var/log.
func (p Pod) Log(container string) string {
	return "pods/" + p.Namespace + "_" + p.Name + "_" + p.UID + "/" + container + "/0.log"
}

func (p Pod) object(version int) object {
	metadata := object{
		"namespace": p.Namespace, "name": p.Name, "uid": p.UID, "resourceVersion": strconv.Itoa(version),
		"creationTimestamp": nil, "labels": p.Labels, "annotations": p.Annotations,
	}
	if !p.Created.IsZero() {
		metadata["creationTimestamp"] = p.Created.UTC().Format(time.RFC3339)
	}
	if kind, name, found := strings.Cut(p.Owner, "/"); found {
		metadata["ownerReferences"] = []object{{"kind": "ConfigMap", "name": "no-controller"}, {"kind": kind, "name": name, "controller": true}}
	}
	container := func(name string) []object { return []object{{"name": name, "image": p.Name + "/" + name + ":1"}} }
	spec := object{"nodeName": p.Node, "containers": container("app"), "initContainers": container("setup")}
	if p.Debugged {
		spec["ephemeralContainers"] = container("debug")
	}
	state := object{}
	if p.ContainerID != "" {
		state["containerStatuses"] = []object{{"name": "app", "containerID": "containerd://" + p.ContainerID}}
	}
	return object{"metadata": metadata, "spec": spec, "status": state}
}
