package follow

import (
	"bytes"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/discover"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/pods"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// Pods knows the pods of the sources that ask for their metadata. *pods.Pods explains the methods. Neither may wait.
type Pods interface {
	Find(source string, log *pods.Log, waited time.Duration) *chunkpb.Pod
	CountUnknown(source string)
}

// podLookups owns the search for the pods of streams that have sent nothing yet.
//
// A search begins as soon as a stream has something to send, and not when its turn comes, since
// the pod may be long gone by the time that Kafka is back. The result is never changed while a lane
// reads the stream, because the lane has left room for the origin as it was before.
type podLookups struct {
	open    map[*stream]*podLookup
	askedAt time.Time
}

type podLookup struct {
	log   *pods.Log
	since time.Time
}

// needsPod is also true for a stream whose pod was given up as unknown, for as long as no chunk has said so.
func (s *stream) needsPod() bool {
	return !s.started() && s.wanted() && s.source.Kubernetes.On() && (s.Pod == nil || s.Pod.Unknown)
}

// awaitsPod says that a stream may not send its first chunk yet.
func (s *stream) awaitsPod() bool { return s.isPodLog && s.Pod == nil && s.needsPod() }

// begin looks a stream's pod up, if it needs one.
func (l *podLookups) begin(s *stream) {
	f := s.follower
	if !s.needsPod() || f.options.Pods == nil || l.open[s] != nil {
		return
	}
	log := pods.LogAt(s.Path, s.Home, time.Unix(0, s.ModTime))
	if log == nil {
		return
	}
	if l.open == nil {
		l.open = map[*stream]*podLookup{}
	}
	l.open[s] = &podLookup{log: log, since: f.now}
	s.isPodLog = true
	s.Pod = nil // After a restart or a rewind, an unknown pod is waited for again.
	l.ask(s)
	if s.Pod == nil {
		log.Earlier = f.catalog.earlierPod(s.Path, log)
	}
}

// earlierPod gives the latest metadata that another stream of the same container has. It outlasts a restart, which the watch does not.
func (c *catalog) earlierPod(path string, log *pods.Log) (pod *chunkpb.Pod) {
	var latest uint64
	for key, s := range c.byKey {
		if s.Pod != nil && !s.Pod.Unknown && key >= latest && (s.Path == path || log.IsOfSameContainer(s.Path)) {
			pod = s.Pod
			latest = key
		}
	}
	return pod
}

// step asks again for a follower's pods that are not known yet, about once a poll.
func (l *podLookups) step(f *follower) {
	if len(l.open) == 0 || (f.now.Sub(l.askedAt).Abs() < discover.Interval/2 && !f.stopping) {
		return
	}
	l.askedAt = f.now
	for s := range l.open {
		if s.follower == f && f.catalog.has(s) && s.needsPod() {
			l.ask(s)
		} else {
			delete(l.open, s)
		}
	}
}

func (l *podLookups) ask(s *stream) {
	f, lookup := s.follower, l.open[s]
	waited := f.now.Sub(lookup.since)
	if f.stopping { // The log, or the whole node, may be gone before the agent runs again.
		waited = pods.Patience
	}
	pod := f.options.Pods.Find(s.source.Name, lookup.log, waited)
	if pod != nil && (s.Pod == nil || !pod.Unknown) {
		s.Pod = pod
		f.ledger.changed(s, saveAll)
	}
}

// end is called with a stream's first chunk, from which on its origin must stay as it is.
func (l *podLookups) end(s *stream) {
	delete(l.open, s)
	if known := s.follower.options.Pods; known != nil && s.Pod.GetUnknown() {
		known.CountUnknown(s.source.Name)
	}
}

func encodePod(buffer []byte, pod *chunkpb.Pod) []byte {
	size := pod.SizeVT()
	buffer = slices.Grow(buffer[:0], size)[:size]
	_, _ = pod.MarshalToSizedBufferVT(buffer) // it has the room
	return buffer
}

func decodePod(encoded []byte) *chunkpb.Pod {
	if len(encoded) == 0 {
		return nil
	}
	pod := new(chunkpb.Pod)
	_ = pod.UnmarshalVTUnsafe(bytes.Clone(encoded)) // The state's checksums vouch for it.
	return pod
}
