package pods

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/config"
)

const (
	serviceAccount = "/var/run/secrets/kubernetes.io/serviceaccount/"

	connectTimeout = 5 * time.Second
	listTimeout    = time.Minute
	// watchFor is about how long the server is asked to keep a watch open.
	watchFor = 5 * time.Minute
)

// api asks an API server for one node's pods.
type api struct{ settings.APIServer }

// newAPI fills in what Kubernetes gives every pod. Server stays empty outside a pod.
func newAPI(s settings.APIServer, host string) *api {
	s.Node = strings.ToLower(cmp.Or(s.Node, os.Getenv("NODE_NAME"), host)) // as the kubelet does
	if service := os.Getenv("KUBERNETES_SERVICE_HOST"); service != "" && s.Server == "" {
		s.Server = "https://" + net.JoinHostPort(service, cmp.Or(os.Getenv("KUBERNETES_SERVICE_PORT"), "443"))
		s.TokenFile = cmp.Or(s.TokenFile, serviceAccount+"token")
		s.CAFile = cmp.Or(s.CAFile, serviceAccount+"ca.crt")
	}
	return &api{s}
}

func (a *api) errNoPods() error {
	return fmt.Errorf("it has no pod on a node named %q; set NODE_NAME, or kubernetes.node, to this node's name in kubectl get nodes", a.Node)
}

// list visits the pods one by one, and gives the resource version to watch from.
func (a *api) list(ctx context.Context, visit func(*object)) (version string, err error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	// With version 0 the server answers from its cache, which is indexed by node, and does not read every pod of the cluster from etcd.
	reply, err := a.get(ctx, url.Values{"resourceVersion": {"0"}})
	if err != nil {
		return "", err
	}
	defer reply.close()
	var list struct {
		Metadata struct {
			ResourceVersion string `json:"resourceVersion"`
		} `json:"metadata"`
		Items []struct{} `json:"items"`
	}
	visitItem := json.UnmarshalFromFunc(func(*jsontext.Decoder, *struct{}) error {
		var o object
		err := reply.decode(&o)
		if err == nil {
			visit(&o)
		}
		return err
	})
	if err := reply.decode(&list, json.WithUnmarshalers(visitItem)); err != nil {
		return "", fmt.Errorf("its list of pods is unreadable: %w", err)
	}
	if list.Metadata.ResourceVersion == "" {
		return "", errors.New("its answer is no list of pods; check kubernetes.server")
	}
	return list.Metadata.ResourceVersion, nil
}

// watch opens the stream of changes after a resource version.
func (a *api) watch(ctx context.Context, version string) (*reply, error) {
	lasts := watchFor + rand.N(watchFor) // so that a cluster's agents do not come back together
	ctx, cancel := context.WithTimeout(ctx, lasts+listTimeout)
	reply, err := a.get(ctx, url.Values{
		"watch": {"true"}, "allowWatchBookmarks": {"true"}, "resourceVersion": {version}, "timeoutSeconds": {strconv.Itoa(int(lasts.Seconds()))},
	})
	if err != nil {
		cancel()
		return nil, err
	}
	reply.cancel = cancel
	return reply, nil
}

// get reads the token and the authorities each time, since both are rotated. It uses a
// connection of its own, so that a request after a failure never goes to the same dead peer.
func (a *api) get(ctx context.Context, query url.Values) (*reply, error) {
	if a.Server == "" {
		return nil, errors.New("the agent does not run in a pod; give kubernetes a server, a token_file and a ca_file")
	}
	query.Set("fieldSelector", "spec.nodeName="+a.Node)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(a.Server, "/")+"/api/v1/pods?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Accept": {"application/json"}, "User-Agent": {"tailrace-edge-agent"}}
	if a.TokenFile != "" {
		token, err := config.SecretLine(a.TokenFile)
		if err != nil {
			return nil, a.explainToken(err)
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	transport := &http.Transport{
		DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSClientConfig: &tls.Config{}, TLSHandshakeTimeout: connectTimeout,
		ResponseHeaderTimeout: listTimeout / 2, DisableKeepAlives: true, DisableCompression: true,
	}
	if a.CAFile != "" {
		transport.TLSClientConfig.RootCAs, err = config.Authorities(a.CAFile)
		if err != nil {
			return nil, err
		}
	}
	response, err := transport.RoundTrip(request) //nolint:bodyclose // the reply closes it
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		return nil, fmt.Errorf("%w; name the cluster's certificate authority in kubernetes.ca_file", err)
	} else if err != nil {
		return nil, err
	}
	reply := newReply(response.Body)
	if response.StatusCode != http.StatusOK {
		defer reply.close()
		refusal := &status{}
		_ = reply.decode(refusal) // A proxy answers in words of its own.
		refusal.Code = response.StatusCode
		return nil, refusal
	}
	return reply, nil
}

func (a *api) explainToken(err error) error {
	if a.TokenFile == serviceAccount+"token" {
		return errors.New("the agent's pod has no token that it can read; give it a serviceAccountName, and automountServiceAccountToken: true")
	}
	return fmt.Errorf("kubernetes.token_file: %w", err)
}
