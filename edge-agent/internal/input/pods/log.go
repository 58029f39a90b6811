package pods

import (
	"maps"
	"path/filepath"
	"time"

	"github.com/tailrace-logs/tailrace/internal/format/containerlog"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// Log is a container's log file, as far as it takes to find its pod.
type Log struct {
	// Earlier is the metadata of an earlier log of the same container, or nil.
	Earlier *chunkpb.Pod

	namespace, pod, container string
	// A path under /var/log/pods has the uid, and one under /var/log/containers the container's id.
	uid, containerID string
	written          time.Time
}

// LogAt gives nil unless the path is one that the kubelet gives to a log.
// The path leads to the file at real, which had been written to by the given time.
func LogAt(path, real string, written time.Time) *Log {
	fields := maps.Collect(containerlog.Fields(filepath.ToSlash(path)))
	if fields[containerlog.PodName] == "" {
		return nil
	}
	if fields[containerlog.PodUID] == "" {
		maps.Insert(fields, containerlog.Fields(filepath.ToSlash(real)))
	}
	return &Log{
		namespace: fields[containerlog.Namespace], pod: fields[containerlog.PodName], container: fields[containerlog.ContainerName],
		uid: fields[containerlog.PodUID], containerID: fields[containerlog.ContainerID], written: written,
	}
}

// IsOfSameContainer says whether the file at a path is surely a log of this container, perhaps of an earlier run.
func (l *Log) IsOfSameContainer(path string) bool {
	folder := filepath.Dir(path)
	return l.uid != "" && filepath.Base(folder) == l.container && filepath.Base(filepath.Dir(folder)) == l.namespace+"_"+l.pod+"_"+l.uid
}
