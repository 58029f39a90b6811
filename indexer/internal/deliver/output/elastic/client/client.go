// Package client sends requests to the nodes of an Elasticsearch or OpenSearch cluster,
// classifies what fails, and retries it.
//
// It builds requests with esapi and sends them through elastic-transport, but not through go-elasticsearch's
// own client, which refuses OpenSearch. The transport's retries are off, since they would copy each body.
package client

import (
	"bytes"
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/internal/outage"
)

const (
	// RequestTimeout bounds each request. Tombstones last far longer, so that a write
	// which we gave up on cannot land after the one that should stop it is gone.
	RequestTimeout = time.Minute
	// ShardTimeout is how long the engine waits for a missing shard. Its default of a
	// minute would hold up the other operations of the request.
	ShardTimeout = 5 * time.Second
)

// Client is a connection to one cluster. It is safe for concurrent use.
type Client struct {
	// Name is what messages call the cluster. It holds the addresses, without credentials.
	Name string

	pool       *pool
	retrier    outage.Retrier
	openSearch atomic.Bool
}

// Options are what a Client needs beside its Connection.
type Options struct {
	Log     *zap.Logger
	Outages *outage.Tracker
	// Metrics may be nil.
	Metrics prometheus.Registerer
	// IdleConnections is how many to keep open to each node.
	IdleConnections int
	// OnNodeFailure is called each time that a node fails a request.
	OnNodeFailure func()
}

// New takes a valid connection, and does not connect yet.
func New(connection *Connection, options Options) (*Client, error) {
	urls, err := connection.addresses()
	if err != nil {
		return nil, err
	}
	var nodes []*Node
	var addresses []string
	for _, raw := range urls {
		n, err := newNode(raw, connection, options.IdleConnections)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, n)
		addresses = append(addresses, n.Address)
	}
	return &Client{
		Name:    "Elasticsearch at " + strings.Join(addresses, ", "),
		pool:    newPool(nodes, options),
		retrier: outage.Retrier{Tracker: options.Outages},
	}, nil
}

// Close closes the idle connections.
func (c *Client) Close() {
	for _, n := range c.Nodes() {
		n.http.current.Load().CloseIdleConnections()
	}
}

// Nodes gives one node for each URL.
func (c *Client) Nodes() []*Node {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	return c.pool.nodes
}

// KeepOnly sends all later requests to one of the nodes.
func (c *Client) KeepOnly(n *Node) {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	c.pool.nodes = []*Node{n}
}

// IsOpenSearch reports whether the last success lacked the header that Elasticsearch
// always sends. Unlike asking for the version, that needs no privilege.
func (c *Client) IsOpenSearch() bool { return c.openSearch.Load() }

// Do makes one request, and decodes the answer into reply unless that is nil.
func (c *Client) Do(ctx context.Context, request esapi.Request, reply any) *Failure {
	return c.DoRaw(ctx, request, new(bytes.Buffer), func(answer []byte) *Failure { return decode(answer, reply) })
}

// DoRaw makes one request, and hands a successful answer, in buffer, to read.
func (c *Client) DoRaw(ctx context.Context, request esapi.Request, buffer *bytes.Buffer, read func([]byte) *Failure) *Failure {
	n := c.pool.pick()
	start := time.Now()
	header, f := n.do(ctx, request, buffer)
	if f == nil {
		f = read(buffer.Bytes())
	}
	if f == nil {
		c.openSearch.Store(header.Get("X-Elastic-Product") == "")
	}
	if f != nil && ctx.Err() != nil {
		return Canceled
	}
	c.pool.record(n, f, time.Since(start))
	return f
}
