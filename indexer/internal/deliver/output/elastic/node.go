package elastic

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/elastic/elastic-transport-go/v8/elastictransport"
	"github.com/elastic/go-elasticsearch/v9/esapi"
)

// node is one of the URLs.
type node struct {
	address     string
	credentials Credentials
	connections *connections
	transport   *elastictransport.Client
	// restUntil is zero while the node works.
	restUntil time.Time
}

func newNode(raw string, cfg *Config) (*node, error) {
	u, err := url.Parse(strings.TrimRight(raw, "/"))
	if err != nil {
		return nil, errors.New("elasticsearch.urls holds something that is no URL") // err would quote a password
	}
	credentials := cfg.Credentials
	if u.User != nil {
		credentials = Credentials{Username: u.User.Username()}
		credentials.Password, _ = u.User.Password()
		u.User = nil
	}
	pool := &connections{trust: cfg.Trust, host: u.Hostname(), idle: cfg.Bulk.MaxInFlight + 4}
	if err := pool.load(); err != nil {
		return nil, err
	}
	transport, err := elastictransport.NewClient(elastictransport.WithURLs(u), elastictransport.WithTransport(pool),
		elastictransport.WithUserAgent("tailrace-indexer"), elastictransport.WithDisableRetry())
	return &node{address: u.String(), credentials: credentials, connections: pool, transport: transport}, err
}

// exchange reads the whole answer into buffer.
func (n *node) exchange(ctx context.Context, request esapi.Request, buffer *bytes.Buffer) (http.Header, *fault) {
	authorization, err := n.credentials.authorization()
	if err != nil {
		return nil, &fault{subject: "Authentication", cause: err.Error()}
	}
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	response, err := request.Do(ctx, signed{n.transport, authorization})
	if err != nil {
		return nil, classifyBreak(err)
	}
	defer response.Body.Close()
	_, err = buffer.ReadFrom(response.Body)
	switch {
	case response.StatusCode >= 300:
		return nil, classifyReply(response.StatusCode, buffer.Bytes())
	case err != nil:
		return nil, classifyBreak(err)
	}
	return response.Header, nil
}

// signed adds what esapi leaves out of a request.
type signed struct {
	transport     esapi.Transport
	authorization string
}

func (s signed) Perform(request *http.Request) (*http.Response, error) {
	if s.authorization != "" {
		request.Header.Set("Authorization", s.authorization)
	}
	if b, ok := request.Body.(*body); ok {
		request.ContentLength = b.length
	}
	return s.transport.Perform(request)
}
