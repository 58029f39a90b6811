package kafkaclient

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/internal/outage"
)

func TestATokenIsTakenHoweverItsLifeIsWritten(t *testing.T) {
	for life, wantDated := range map[string]bool{`3600`: true, `3599.7`: true, `"3600"`: true, `1e30`: true, `null`: false, `""`: false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"access_token": "token", "expires_in": %s}`, life) // It goes as text/plain.
		}))
		token, expiry, err := (&OAuth{TokenURL: server.URL, ClientID: "me", ClientSecret: "s3cret"}).fetch(t.Context())
		server.Close()
		if token != "token" || time.Until(expiry) > 30*time.Minute != wantDated {
			t.Errorf("%s: have %q until %v, and %v", life, token, expiry, err)
		}
	}
}

func TestAWrongScopeIsNotBlamedOnTheSecret(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		code := "invalid_client"
		if user, secret, _ := r.BasicAuth(); user == "me" && secret == "s3cret" {
			code = "invalid_scope"
		}
		http.Error(w, `{"error": "`+code+`"}`, http.StatusBadRequest)
	}))
	defer server.Close()
	_, _, err := (&OAuth{TokenURL: server.URL, ClientID: "me", ClientSecret: "s3cret"}).fetch(t.Context())
	if !strings.Contains(fmt.Sprint(err), `"invalid_scope"; check scopes`) {
		t.Errorf("have %v", err)
	}
}

func TestABrokersRefusalIsQuotedWithoutTheSecret(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"access_token": "s3cret"}`)
	}))
	defer server.Close()
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_REGION", "eu-west-1")
	t.Setenv("AWS_ACCESS_KEY_ID", "me")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "key")
	t.Setenv("AWS_SESSION_TOKEN", "s3cret")
	broker := kfake.MustCluster(kfake.NumBrokers(1))
	defer broker.Close()
	broker.ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		return request.ResponseKind(), nil, true
	})
	broker.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		response.ErrorCode = kerr.SaslAuthenticationFailed.Code
		response.ErrorMessage = new(string(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes))
		return response, nil, true
	})
	for _, login := range []*SASL{
		{Mechanism: mskIAM},
		{Mechanism: "plain", Username: "me", Password: "s3cret"},
		{Mechanism: bearer, OAuth: &OAuth{TokenURL: server.URL, ClientID: "me", ClientSecret: "mine"}},
	} {
		client, err := (&Connection{Brokers: broker.ListenAddrs(), SASL: login}).NewClient("test", outage.NewTracker(zap.NewNop()))
		must(t, err)
		err = client.Ping(t.Context())
		client.Close()
		if !errors.Is(err, kerr.SaslAuthenticationFailed) || !strings.Contains(err.Error(), "[hidden]") || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: have %v", login.Mechanism, err)
		}
	}
}

func TestTheBrokersRegionIsKeptForSTS(t *testing.T) {
	t.Setenv("AWS_REGION", "us-east-1")
	connection := &Connection{Brokers: []string{"b-1.logs.c2.kafka.us-gov-west-1.amazonaws.com:9098"}, TLS: new(TLS), SASL: &SASL{Mechanism: mskIAM}}
	connection.TLS.Enabled = new(true)
	must(t, connection.Validate())
	if region := connection.SASL.awsRegion; region != "us-gov-west-1" {
		t.Errorf("have %s", region)
	}
}
