package kafkaclient

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/config"
)

func parseConnection(keys string) (*Connection, error) {
	connection := new(Connection)
	return connection, config.Parse("kafka.yaml", []byte("{brokers: [kafka:9093], "+keys+"}"), connection)
}

func TestWrongLoginsAreExplained(t *testing.T) {
	t.Setenv("AWS_REGION", "")
	t.Setenv("AWS_DEFAULT_REGION", "")
	const client = "token_url: 'https://login/token', client_id: me, client_secret: s3cret"
	oauth := func(keys string) string { return "sasl: {mechanism: oauthbearer, oauth: {" + keys + "}}" }
	for keys, want := range map[string]string{
		"sasl: {mechanism: oauthbearer}":                                                     "a token_file or an oauth section",
		"sasl: {mechanism: oauthbearer, client_secret: s3cret}":                              "belongs under sasl.oauth",
		"sasl: {mechanism: oauthbearer, token_file: f, extensions: {pool_id: a}}":            "letters only",
		"sasl: {mechanism: plain, username: me, password: s3cret, oauth: {" + client + "}}":  "takes a username",
		oauth("token_url: 'https://me:s3cret@login'"):                                        "of the form https://HOST/PATH",
		oauth("token_url: 'https://login', client_id: me"):                                   "either client_secret or client_secret_file",
		oauth("token_url: 'https://login', client_id: me, client_secret_file: s3cret"):       "cannot read the secret",
		oauth("token_url: 'http://login', client_id: me, client_secret: s3cret, ca_file: f"): "not encrypted",
		oauth(client + ", ca_file: absent"):                                                  "cannot read ca_file",
		oauth(client + ", parameters: {scope: kafka}"):                                       "keys of their own",
		"sasl: {mechanism: AWS_MSK_IAM}":                                                     "add tls: true",
		"tls: true, sasl: {mechanism: aws-msk-iam}":                                          "set AWS_REGION",
		"tls: true, sasl: {mechanism: aws-msk-iam, password: s3cret}":                        "takes no other key",
	} {
		if _, err := parseConnection(keys); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: want %q, have %v", keys, want, err)
		}
	}
}

func TestWhatATokenEndpointAnswers(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		secret := r.PostFormValue("client_secret")
		switch r.URL.Path {
		case "/form": // It takes the secret only in the form.
			if secret != "s3cret/+" {
				w.WriteHeader(http.StatusUnauthorized)
			}
			fmt.Fprintf(w, `{"access_token": "%s for %s", "expires_in": "3600"}`, r.FormValue("scope"), r.FormValue("audience"))
		case "/refuse":
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"error": "invalid_client", "error_description": "%s is wrong in %s"}`, secret, r.PostForm.Encode())
		case "/proxy":
			http.Error(w, r.PostForm.Encode(), http.StatusBadGateway)
		case "/moved":
			http.Redirect(w, r, "/form", http.StatusTemporaryRedirect)
		default:
			fmt.Fprintf(w, "<html>%s", secret)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	for _, c := range []struct{ path, caFile, want string }{
		{"/form", authority, "\x01auth=Bearer read write for kafka\x01logicalCluster=lkc-1\x01"},
		{"/form?key=s3cret", "", "set kafka.sasl.oauth.ca_file"},
		{"/refuse", authority, `"invalid_client [hidden] is wrong`},
		{"/proxy", authority, "HTTP 502 Bad Gateway; check the provider's health"},
		{"/moved", authority, "HTTP 307"},
		{"/page", authority, "holds no access_token"},
	} {
		connection, err := parseConnection(fmt.Sprintf(`sasl: {mechanism: oauthbearer, extensions: {logicalCluster: lkc-1}, oauth: {
			token_url: %q, ca_file: %q, client_id: me, client_secret: s3cret/+, scopes: [read, write], parameters: {audience: kafka}}}`, server.URL+c.path, c.caFile))
		must(t, err)
		_, greeting, err := connection.SASL.login().Authenticate(t.Context(), "kafka:9093")
		if got := fmt.Sprint(string(greeting), err); !strings.Contains(got, c.want) || strings.Contains(got, "s3cret") {
			t.Errorf("%s: want %q, have %q", c.path, c.want, got)
		}
	}
}
