package elastic

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/testdoubles/fakeengine"
)

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// demand refuses other credentials, and quotes them as a careless proxy might.
func (r *rig) demand(authorization string) {
	r.engine.OnRequest(func(w http.ResponseWriter, request *http.Request) bool {
		got := request.Header.Get("Authorization")
		if got != authorization {
			(&fakeengine.Failure{Status: 401, Type: "security_exception", Reason: "refused " + got}).Send(w)
		}
		return got != authorization
	})
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestEachKindOfCredentialsIsSent(t *testing.T) {
	t.Parallel()
	saved := func(text string) string { return writeFile(t, filepath.Join(t.TempDir(), "secret"), text) }
	for name, c := range map[string]struct {
		want string
		client.Credentials
	}{
		"password":       {"Basic " + encoded("me:p w"), client.Credentials{Username: "me", Password: "p w"}},
		"BOM and CRLF":   {"Basic " + encoded("me:pw"), client.Credentials{Username: "me", PasswordFile: saved("\ufeffpw\r\n\r\n")}},
		"UTF-16":         {"Basic " + encoded("me:pw"), client.Credentials{Username: "me", PasswordFile: saved("\xff\xfep\x00w\x00")}},
		"encoded key":    {"ApiKey a2V5", client.Credentials{APIKey: "a2V5"}},
		"id and its key": {"ApiKey " + encoded("id:key"), client.Credentials{APIKeyFile: saved("id:key\n")}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, func(cfg *Config) { cfg.Credentials = c.Credentials })
			r.demand(c.want)
			r.expectAll(r.write("app-1", "{}"))
		})
	}
}

func TestAWrongPasswordIsWaitedOutAndNeverLogged(t *testing.T) {
	file := writeFile(t, filepath.Join(t.TempDir(), "password"), "hunter2")
	r := newRig(t, func(c *Config) { c.Username, c.PasswordFile = "me", file })
	r.demand("Basic " + encoded("me:right"))
	wait := r.begin(r.add(nil, "app-1", "{}"))
	r.waitForAlert("the credentials were refused")
	writeFile(t, file, "right")
	r.expectAll(wait())
	r.expectLogged(0, "hunter2")
	r.expectLogged(0, encoded("me:hunter2"))
}

func TestAPasswordInAURLIsSentAndNeverLogged(t *testing.T) {
	r := newRig(t, func(c *Config) { c.URLs[0] = strings.Replace(c.URLs[0], "//", "//me:hunter2@", 1) })
	r.engine.OnRequest(func(w http.ResponseWriter, _ *http.Request) bool { hangUp(w); return true })
	wait := r.begin(r.add(nil, "app-1", "{}"))
	r.waitForAlert(r.server.URL)
	r.demand("Basic " + encoded("me:hunter2"))
	r.expectAll(wait())
	r.expectLogged(0, "hunter2")
}

// issue makes a certificate for the address, or with no issuer an authority.
func issue(t *testing.T, issuer *tls.Certificate, address string) *tls.Certificate {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil)
	made := &tls.Certificate{PrivateKey: private, Leaf: &x509.Certificate{
		Subject: pkix.Name{CommonName: "test " + address}, NotAfter: time.Now().Add(time.Hour), IsCA: issuer == nil, BasicConstraintsValid: true,
	}}
	if issuer == nil {
		issuer = made
	} else {
		made.Leaf.IPAddresses = []net.IP{net.ParseIP(address)}
	}
	raw, err := x509.CreateCertificate(rand.Reader, made.Leaf, issuer.Leaf, public, issuer.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	made.Certificate = [][]byte{raw}
	return made
}

// secured is a rig whose engine presents the certificate, and the authority beside it.
func secured(t *testing.T, certificate, authority *tls.Certificate, trust client.Trust) *rig {
	engine := fakeengine.New()
	server := httptest.NewUnstartedServer(engine)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{PrivateKey: certificate.PrivateKey, Certificate: [][]byte{certificate.Certificate[0], authority.Certificate[0]}}}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return rigOn(t, engine, func(c *Config) { c.URLs, c.Trust = []string{server.URL}, trust })
}

func TestAReplacedCAFileNeedsNoRestart(t *testing.T) {
	t.Parallel()
	authority, file := issue(t, nil, ""), filepath.Join(t.TempDir(), "ca.pem")
	save := func(c *tls.Certificate) string {
		return writeFile(t, file, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Certificate[0]})))
	}
	r := secured(t, issue(t, authority, "127.0.0.1"), authority, client.Trust{CAFile: save(issue(t, nil, ""))})
	wait := r.begin(r.add(nil, "app-1", "{}"))
	r.waitForAlert("set elasticsearch.ca_file")
	save(authority)
	r.expectAll(wait())
}

func TestAFingerprintTrustsOnlyWhatItsCertificateSigned(t *testing.T) {
	t.Parallel()
	authority, other := issue(t, nil, ""), issue(t, nil, "")
	digest := sha256.Sum256(authority.Certificate[0])
	trust := client.Trust{CAFingerprint: strings.ReplaceAll(fmt.Sprintf("% X", digest), " ", ":")}
	r := secured(t, issue(t, authority, "127.0.0.1"), authority, trust)
	r.expectAll(r.write("app-1", "{}"))
	for cause, r := range map[string]*rig{
		"has the ca_fingerprint": secured(t, issue(t, other, "127.0.0.1"), other, trust),
		"unknown authority":      secured(t, issue(t, other, "127.0.0.1"), authority, trust),
		"valid for 127.0.0.2":    secured(t, issue(t, authority, "127.0.0.2"), authority, trust),
	} {
		if f := r.Sink.setup.templates.ensure(r.ctx(), r.schema); f == nil || !strings.Contains(f.Reason, cause) {
			t.Errorf("want %q, and got %v", cause, f)
		}
	}
}
