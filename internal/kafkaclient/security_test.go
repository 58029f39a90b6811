package kafkaclient

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// holdsUntil expects a client to give the reason, and to get through once mend has run. It gives what was logged.
func holdsUntil(t *testing.T, cluster *kfake.Cluster, yaml, reason string, mend func()) string {
	t.Helper()
	defer cluster.Close()
	var connection Connection
	must(t, config.Parse("kafka.yaml", fmt.Appendf(nil, "brokers: [%s]\n%s", cluster.ListenAddrs()[0], yaml), &connection))
	core, logs := observer.New(zap.DebugLevel)
	outages := outage.NewTracker(zap.New(core))
	client, err := connection.NewClient("test", outages)
	must(t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		_, err := ChunkTopic("logs").Ensure(ctx, client, outages)
		done <- err
	}()
	for logs.FilterMessageSnippet(reason).Len() == 0 {
		select {
		case err := <-done:
			t.Fatalf("it ended with %v before it said %q; it said %v", err, reason, logs.All())
		case <-time.After(10 * time.Millisecond):
		}
	}
	mend()
	must(t, <-done)
	must(t, outages.Err())
	return fmt.Sprint(logs.All())
}

func TestAWrongPasswordIsMendedOnDisk(t *testing.T) {
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			file := filepath.Join(t.TempDir(), "password")
			must(t, os.WriteFile(file, []byte("wrong-s3cret\n"), 0o600))
			cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser(mechanism, "edge", "right-s3cret"))
			log := holdsUntil(t, cluster, fmt.Sprintf("sasl: {mechanism: %s, username: edge, password_file: %q}", mechanism, file), "kafka.sasl", func() {
				must(t, os.WriteFile(file, []byte("\xef\xbb\xbfright-s3cret\r\n"), 0o600))
			})
			if strings.Contains(log, "s3cret") {
				t.Errorf("a password was logged: %s", log)
			}
		})
	}
}

func TestATokenIsReadAtEachLogin(t *testing.T) {
	login := SASL{Mechanism: "oauthbearer", TokenFile: filepath.Join(t.TempDir(), "token")}
	mechanism := login.mechanism()
	for _, token := range []string{"first", "second"} {
		must(t, os.WriteFile(login.TokenFile, []byte(token+"\n"), 0o600))
		_, greeting, err := mechanism.Authenticate(t.Context(), "broker")
		must(t, err)
		if !strings.Contains(string(greeting), "\x01auth=Bearer "+token+"\x01") {
			t.Errorf("got %q", greeting)
		}
	}
}

// selfSigned writes a certificate for 127.0.0.1 and its key to one file.
func selfSigned(t *testing.T, file string, lifetime time.Duration) tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(lifetime), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	must(t, os.WriteFile(file, text, 0o600))
	certificate, err := tls.X509KeyPair(text, text)
	must(t, err)
	return certificate
}

func TestCertificatesAreMendedOnDisk(t *testing.T) {
	for _, fault := range []struct {
		key, reason string
		lifetime    time.Duration
	}{{"ca", "unknown authority", time.Hour}, {"client", "expired on", -time.Hour}, {"client", "remote error: tls", time.Hour}} {
		t.Run(fault.reason, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			path := func(name string) string { return filepath.Join(dir, name) }
			server, client := selfSigned(t, path("ca"), time.Hour), selfSigned(t, path("client"), time.Hour)
			clients := x509.NewCertPool()
			clients.AddCert(client.Leaf)
			must(t, os.Rename(path(fault.key), path("right")))
			selfSigned(t, path(fault.key), fault.lifetime)
			cluster := kfake.MustCluster(kfake.NumBrokers(1),
				kfake.TLS(&tls.Config{Certificates: []tls.Certificate{server}, ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert}))
			holdsUntil(t, cluster, fmt.Sprintf("tls: {ca_file: %q, cert_file: %[2]q, key_file: %[2]q}", path("ca"), path("client")), fault.reason, func() {
				must(t, os.Rename(path("right"), path(fault.key)))
			})
		})
	}
}

func TestWaysToAskForTLS(t *testing.T) {
	for yaml, want := range map[string]bool{"": false, "tls: false": false, "tls: true": true, "tls: {}": true, "tls: ${UNSET:-}": true, "tls: {server_name: kafka}": true} {
		var connection Connection
		must(t, config.Parse("kafka.yaml", []byte("brokers: [kafka:9093]\n"+yaml), &connection))
		if connection.TLS.on() != want {
			t.Errorf("%q: got %v", yaml, !want)
		}
	}
}

func TestALoginInABrokersAddressIsRefusedAndNotRepeated(t *testing.T) {
	err := (&Connection{Brokers: []string{"kafka:9093", "edge:s3cret@kafka:9093"}}).Validate()
	if err == nil || !strings.Contains(err.Error(), "broker 2 holds a login") || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v", err)
	}
}

func TestAKeyInPlaceOfItsPathIsRefusedAndNotRepeated(t *testing.T) {
	const key = "-----BEGIN PRIVATE KEY-----\ns3cret\n-----END PRIVATE KEY-----\n"
	err := (&Connection{Brokers: []string{"kafka:9093"}, TLS: &TLS{CertFile: os.DevNull, KeyFile: key}}).Validate()
	if err == nil || !strings.Contains(err.Error(), "save it in a file") || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v", err)
	}
}
