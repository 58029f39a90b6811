// Package pods keeps what the Kubernetes API server says of this node's pods, and gives a container's log its pod's metadata.
//
// It speaks plain HTTP to the server and keeps a few fields of each pod, since merely
// linking the usual client would take more memory than an agent without pods may use.
package pods

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const (
	// Patience is how long a log waits for its pod to become known.
	Patience = 10 * time.Second
	// suspectAfter is how long a pod's event may lag behind its log before the watch is taken for dead.
	suspectAfter = 2 * time.Second
)

// Pods watches for each source that asks for metadata. It is safe to share, and only Configure and Close wait for anything.
type Pods struct {
	log *zap.Logger

	mu       sync.Mutex
	watchers map[string]*watcher // by source; those with the same settings share one
	unknown  map[string]int64
}

// New starts nothing yet.
func New(log *zap.Logger) *Pods { return &Pods{log: log, unknown: map[string]int64{}} }

// Configure starts and stops watches to suit a config. One whose settings are unchanged goes on, with all that it knows.
func (p *Pods) Configure(config *settings.Config) {
	p.mu.Lock()
	defer p.mu.Unlock()
	running := map[string]*watcher{}
	for _, w := range p.watchers {
		running[w.settings] = w
	}
	p.watchers = map[string]*watcher{}
	used := map[*watcher]bool{}
	for _, source := range config.Sources {
		if !source.Kubernetes.On() {
			continue
		}
		api := newAPI(source.Kubernetes.APIServer, config.Host)
		key := fmt.Sprint(*api, source.Kubernetes.Annotations)
		if running[key] == nil {
			running[key] = startWatcher(key, api, source.Kubernetes.Annotations, p.log)
		}
		p.watchers[source.Name] = running[key]
		used[running[key]] = true
	}
	for _, w := range running {
		if !used[w] {
			w.stop()
		}
	}
}

// Close stops all watches.
func (p *Pods) Close() { p.Configure(&settings.Config{}) }

func (p *Pods) watcherOf(source string) *watcher {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.watchers[source]
}

// Find gives the metadata for a log that has waited so long, or nil if it should wait and ask again.
// When waiting is of no more use, that is the log's Earlier metadata, or else a note that the pod is unknown.
func (p *Pods) Find(source string, log *Log, waited time.Duration) *chunkpb.Pod {
	w := p.watcherOf(source)
	if w == nil { // A reload is under way.
		return nil
	}
	isAway := w.outages.Err() != nil
	timeIsUp := waited >= Patience || w.api.Server == ""
	pod := w.cache.find(log)
	if pod == nil && log.uid == "" && timeIsUp && !isAway {
		pod = w.cache.findByName(log)
	}
	switch {
	// An ephemeral container is added to a pod that is known already, so its image is worth waiting for.
	case pod != nil && (pod.indexOf(log.container) >= 0 || timeIsUp):
		return pod.metadataFor(log.container)
	case log.Earlier != nil && (isAway || waited >= suspectAfter):
		return log.Earlier
	case timeIsUp:
		return &chunkpb.Pod{Unknown: true}
	case waited >= suspectAfter:
		w.hurry()
	}
	return nil
}

// CountUnknown notes that a stream has begun without its pod's metadata.
func (p *Pods) CountUnknown(source string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unknown[source]++
}

// Unknown is how many of a source's streams have begun without their pod's metadata.
func (p *Pods) Unknown(source string) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.unknown[source]
}

// Fault says why a source's new pods get no metadata, or is nil.
func (p *Pods) Fault(source string) error {
	w := p.watcherOf(source)
	if w == nil {
		return nil
	}
	return w.outages.Err()
}

// Check tries all that a source asks of the API server.
func Check(ctx context.Context, config *settings.Config, source settings.Source) error {
	api := newAPI(source.Kubernetes.APIServer, config.Host)
	count := 0
	version, err := api.list(ctx, func(*object) { count++ })
	if err != nil {
		return err
	}
	events, err := api.watch(ctx, version)
	if err != nil {
		return err
	}
	events.close()
	if count == 0 {
		return api.errNoPods()
	}
	return nil
}
