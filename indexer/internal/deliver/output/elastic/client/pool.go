package client

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tailrace-logs/tailrace/internal/outage"
)

// pool spreads requests over the nodes that work. elastic-transport has a pool too, but it counts any HTTP
// answer as a success, even a proxy's error page or a node with no master, and shuns a failed node for minutes.
type pool struct {
	// outages logs a node that fails while others work. That is no outage of the output, so it has its own tracker.
	outages   *outage.Tracker
	up        *prometheus.GaugeVec
	onFailure func()

	mu    sync.Mutex // also guards each node's deadUntil
	nodes []*Node
	last  int // the position of the node that was considered last
}

func newPool(nodes []*Node, options Options) *pool {
	up := promauto.With(options.Metrics).NewGaugeVec(prometheus.GaugeOpts{Name: "up", Help: "Whether the URL answered its last request."}, []string{"url"})
	return &pool{outages: outage.NewTracker(options.Log), up: up, onFailure: options.OnNodeFailure, nodes: nodes}
}

// pick gives the next node that works or is due for another try, or else the one that will be due first.
func (p *pool) pick() *Node {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, best := time.Now(), p.nodes[0]
	for range p.nodes {
		p.last = (p.last + 1) % len(p.nodes)
		n := p.nodes[p.last]
		if n.deadUntil.IsZero() {
			return n
		}
		if n.deadUntil.Before(best.deadUntil) {
			best = n
		}
		if n.deadUntil.Before(now) {
			n.deadUntil = now.Add(RequestTimeout) // only one request tries it, since it may hang
			return n
		}
	}
	return best
}

// record notes how a request to the node ended, and how long it took.
func (p *pool) record(n *Node, f *Failure, took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if f == nil || !f.OfNode() {
		n.deadUntil = time.Time{}
		p.up.WithLabelValues(n.Address).Set(1)
		p.outages.Clear("The node at " + n.Address)
		return
	}
	n.deadUntil = time.Now().Add(5*time.Second + 4*took)
	p.up.WithLabelValues(n.Address).Set(0)
	p.onFailure()
	if slices.ContainsFunc(p.nodes, func(other *Node) bool { return other.deadUntil.IsZero() }) {
		p.outages.Fail("The node at "+n.Address, f)
		f.Grace = len(p.nodes) + ShortGrace // the caller may try every other node before it reports the cluster
	}
}
