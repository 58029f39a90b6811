package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/elastic/elastic-transport-go/v8/elastictransport"
	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/internal/checkup"
	"github.com/tailrace-logs/tailrace/internal/credential/awslogin"
)

// Node is one of the URLs.
type Node struct {
	Address     string
	credentials Credentials
	http        *httpTransport
	transport   *elastictransport.Client
	// deadUntil is when a failed node is tried again. It is zero while the node works.
	deadUntil time.Time
}

func newNode(raw string, cfg *Connection, idleConnections int) (*Node, error) {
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
	base := &httpTransport{trust: cfg.Trust, host: u.Hostname(), idle: idleConnections}
	if err := base.load(); err != nil {
		return nil, err
	}
	var sender http.RoundTripper = base
	if cfg.AWS.on() {
		region := cfg.AWS.region(u)
		sender = &signingTransport{next: base, login: awslogin.New(region), region: region}
	}
	transport, err := elastictransport.NewClient(elastictransport.WithURLs(u), elastictransport.WithTransport(sender),
		elastictransport.WithUserAgent("tailrace-indexer"), elastictransport.WithDisableRetry())
	return &Node{Address: u.String(), credentials: credentials, http: base, transport: transport}, err
}

// do makes one request, and reads the whole answer into buffer.
func (n *Node) do(ctx context.Context, request esapi.Request, buffer *bytes.Buffer) (http.Header, *Failure) {
	authorization, err := n.credentials.authorization()
	if err != nil {
		return nil, &Failure{Subject: "Authentication", Reason: err.Error()}
	}
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	response, err := request.Do(ctx, authorized{n.transport, authorization})
	if err != nil {
		return nil, classifyTransport(err)
	}
	defer response.Body.Close()
	_, err = buffer.ReadFrom(response.Body)
	switch {
	case response.StatusCode >= 300:
		return nil, classifyResponse(response.StatusCode, buffer.Bytes())
	case err != nil:
		return nil, classifyTransport(err)
	}
	return response.Header, nil
}

// authorized adds to a request the credentials, which the transport could not reread, and the length of a Body.
type authorized struct {
	transport     esapi.Transport
	authorization string
}

func (s authorized) Perform(request *http.Request) (*http.Response, error) {
	if s.authorization != "" {
		request.Header.Set("Authorization", s.authorization)
	}
	if b, ok := request.Body.(*Body); ok {
		request.ContentLength = b.Length
	}
	return s.transport.Perform(request)
}

// Probe is Client.Do for this node alone, with the short timeout of a connection check.
func (n *Node) Probe(ctx context.Context, request esapi.Request, reply any) *Failure {
	ctx, cancel := context.WithTimeout(ctx, checkup.Patience)
	defer cancel()
	var answer bytes.Buffer
	if _, f := n.do(ctx, request, &answer); f != nil {
		if f.Class == TimedOut {
			f.Reason = fmt.Sprintf("no answer within %v", checkup.Patience)
			f.Remedy = checkAddress
		}
		return f
	}
	return decode(answer.Bytes(), reply)
}
