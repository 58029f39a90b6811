package syslog

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/format/record"
)

// selfSigned gives a certificate for 127.0.0.1 and its key, in PEM form, and adds it to roots.
func selfSigned(t *testing.T, name string, roots *x509.CertPool) (certificate, key string) {
	private := ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32s", name))
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour)}
	signed, signErr := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	packed, packErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(signErr, packErr); err != nil {
		t.Fatal(err)
	}
	certificate = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
	roots.AppendCertsFromPEM([]byte(certificate))
	return certificate, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: packed}))
}

func TestTLSChecksSendersAndPicksUpRenewals(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name, text string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	roots := x509.NewCertPool()
	certificate, key := selfSigned(t, "first", roots)
	r := start(t, settings.Syslog{TCP: anyPort, TLS: &settings.SyslogTLS{
		Address: anyPort, CertFile: write("cert", certificate), KeyFile: write("key", key), CAFile: write("ca", certificate),
	}})
	own, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	r.must(err)
	dial := func(server string, own ...tls.Certificate) *tls.Conn {
		conn, err := tls.Dial("tcp", r.address(record.TLS), &tls.Config{RootCAs: roots, Certificates: own})
		r.must(err)
		t.Cleanup(func() { _ = conn.Close() })
		if name := conn.ConnectionState().PeerCertificates[0].Subject.CommonName; name != server {
			t.Errorf("the server shows the certificate %q, not %q", name, server)
		}
		return conn
	}

	_, _ = dial("first").Write([]byte("<13>stranger\n")) // it may be refused already
	r.awaitLog("TLS handshake failed")

	// Half a TLS record holds up nobody.
	stalled := dial("first", own)
	r.send(stalled, "<13>before\n")
	r.send(stalled.NetConn(), "\x17\x03\x03\x01\x00half")
	r.awaitMessage("<13>before")

	certificate, key = selfSigned(t, "second", roots)
	write("cert", certificate)
	r.send(dial("first", own), counted("<13>half renewed"))
	r.awaitMessage("<13>half renewed")
	write("key", key)
	r.send(dial("second", own), counted("<13>renewed"))
	r.awaitMessage("<13>renewed")

	plain, err := net.Dial("tcp", r.address(record.TCP))
	r.must(err)
	defer plain.Close()
	if tls.Client(plain, &tls.Config{ServerName: "127.0.0.1"}).Handshake() == nil {
		t.Error("TLS works on the plain port")
	}
	r.awaitLog("TLS on the plain TCP port")
	r.stop()
	if len(r.messages) != 3 {
		t.Errorf("got %q", r.messages)
	}
}
