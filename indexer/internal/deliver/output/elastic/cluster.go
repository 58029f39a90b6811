package elastic

import (
	"bytes"
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/internal/outage"
)

// deadline bounds each request. Tombstones last far longer, so that a write
// which we gave up on cannot land after the one that should stop it is gone.
const deadline = time.Minute

// cluster sends each request to the next node that works.
type cluster struct {
	// name holds the addresses, without credentials.
	name    string
	metrics *metrics
	// lone logs a node that fails while others work, which is no outage of the output.
	lone    *outage.Tracker
	onBreak func()
	nodes   []*node
	// openSearch goes by a header that every success of Elasticsearch has, and so needs no privilege.
	openSearch atomic.Bool

	mu   sync.Mutex // guards turn, and each node's rest
	turn int
}

func newCluster(cfg *Config, log *zap.Logger, m *metrics, onBreak func()) (*cluster, error) {
	urls, err := cfg.addresses()
	if err != nil {
		return nil, err
	}
	c := &cluster{metrics: m, lone: outage.NewTracker(log), onBreak: onBreak}
	var addresses []string
	for _, raw := range urls {
		n, err := newNode(raw, cfg)
		if err != nil {
			return nil, err
		}
		c.nodes, addresses = append(c.nodes, n), append(addresses, n.address)
	}
	c.name = "Elasticsearch at " + strings.Join(addresses, ", ")
	return c, nil
}

func (c *cluster) close() {
	for _, n := range c.nodes {
		n.connections.current.Load().CloseIdleConnections()
	}
}

func (c *cluster) keepOnly(n *node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes = []*node{n}
}

// flavour is that of the last answer.
func (c *cluster) flavour() flavour { return flavour{openSearch: c.openSearch.Load()} }

// ask makes one request, and decodes the answer into reply unless that is nil.
func (c *cluster) ask(ctx context.Context, request esapi.Request, reply any) *fault {
	return c.exchange(ctx, request, new(bytes.Buffer), func(answer []byte) *fault { return decode(answer, reply) })
}

// exchange makes one request, and hands a successful answer, in buffer, to read.
func (c *cluster) exchange(ctx context.Context, request esapi.Request, buffer *bytes.Buffer, read func([]byte) *fault) *fault {
	n, start := c.pick(), time.Now()
	header, f := n.exchange(ctx, request, buffer)
	if f == nil {
		f = read(buffer.Bytes())
	}
	if f == nil {
		c.openSearch.Store(header.Get("X-Elastic-Product") == "")
	}
	if f != nil && ctx.Err() != nil {
		return interrupted
	}
	c.record(n, f, time.Since(start))
	return f
}

// pick gives the next node that is not resting, or else the one whose rest ends first.
func (c *cluster) pick() *node {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, best := time.Now(), c.nodes[0]
	for range c.nodes {
		c.turn = (c.turn + 1) % len(c.nodes)
		n := c.nodes[c.turn]
		if n.restUntil.IsZero() {
			return n
		}
		if n.restUntil.Before(best.restUntil) {
			best = n
		}
		if n.restUntil.Before(now) {
			n.restUntil = now.Add(deadline) // one request probes it, since it may hang
			return n
		}
	}
	return best
}

func (c *cluster) record(n *node, f *fault, took time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f == nil || !f.ofNode() {
		n.restUntil = time.Time{}
		c.metrics.up.WithLabelValues(n.address).Set(1)
		c.lone.Clear("The node at " + n.address)
		return
	}
	n.restUntil = time.Now().Add(5*time.Second + 4*took)
	c.metrics.up.WithLabelValues(n.address).Set(0)
	c.onBreak()
	for _, other := range c.nodes {
		if other.restUntil.IsZero() {
			c.lone.Fail("The node at "+n.address, f)
			f.patience = len(c.nodes) + brief
			return
		}
	}
}
