package elastic

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/elastic/elastic-transport-go/v8/elastictransport"
	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// node is one of the URLs.
type node struct {
	address     string
	credentials Credentials
	transport   *elastictransport.Client
	// restUntil is zero while the node works.
	restUntil time.Time
}

func newNode(raw string, credentials Credentials, trust *trust) (*node, error) {
	u, err := url.Parse(strings.TrimRight(raw, "/"))
	if err != nil {
		return nil, errors.New("elasticsearch.urls holds something that is no URL") // err would quote a password
	}
	if u.User != nil {
		credentials = Credentials{Username: u.User.Username()}
		credentials.Password, _ = u.User.Password()
		u.User = nil
	}
	transport, err := elastictransport.NewClient(elastictransport.WithURLs(u), elastictransport.WithTransport(trust),
		elastictransport.WithUserAgent("tailrace-indexer"), elastictransport.WithDisableRetry())
	return &node{address: u.String(), credentials: credentials, transport: transport}, err
}

// exchange reads the whole answer into buffer.
func (n *node) exchange(ctx context.Context, request esapi.Request, buffer *bytes.Buffer) *fault {
	authorization, err := n.credentials.authorization()
	if err != nil {
		return &fault{subject: "Authentication", cause: err.Error()}
	}
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	response, err := request.Do(ctx, signed{n.transport, authorization})
	if err != nil {
		return classifyBreak(err)
	}
	defer response.Body.Close()
	_, err = buffer.ReadFrom(response.Body)
	switch {
	case response.StatusCode >= 300:
		return classifyReply(response.StatusCode, buffer.Bytes())
	case err != nil:
		return classifyBreak(err)
	}
	return nil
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

// trust is an HTTP transport that rereads the CA file when a certificate fails it.
type trust struct {
	caFile   string
	inFlight int
	current  atomic.Pointer[http.Transport]
}

func newTrust(caFile string, inFlight int) (*trust, error) {
	t := &trust{caFile: caFile, inFlight: inFlight}
	return t, t.load()
}

func (t *trust) load() error {
	authorities, err := readAuthorities(t.caFile)
	if err != nil {
		return err
	}
	old := t.current.Swap(&http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: authorities},
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: t.inFlight + 4,
		IdleConnTimeout:     50 * time.Second, // load balancers commonly close at 60
		DisableCompression:  true,
	})
	if old != nil {
		old.CloseIdleConnections()
	}
	return nil
}

func (t *trust) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.current.Load().RoundTrip(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted && t.caFile != "" {
		err = errors.Join(err, t.load())
	}
	return response, err
}
