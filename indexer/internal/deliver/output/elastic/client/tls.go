package client

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// Trust says whose certificates to accept, in place of the host's authorities.
type Trust struct {
	CAFile string `yaml:"ca_file"`
	// CAFingerprint is the SHA-256 of a certificate that the server presents, in hex.
	CAFingerprint string `yaml:"ca_fingerprint"`
}

func (t Trust) validateTrust() error {
	if t.CAFile != "" && t.CAFingerprint != "" {
		return config.At(errors.New("ca_file and ca_fingerprint exclude each other; keep one"), "ca_fingerprint")
	}
	_, err := t.tlsConfig("")
	if t.CAFile != "" {
		return config.At(err, "ca_file")
	}
	return config.At(err, "ca_fingerprint")
}

func (t Trust) tlsConfig(host string) (*tls.Config, error) {
	switch {
	case t.CAFile != "":
		authorities, err := config.Authorities(t.CAFile)
		return &tls.Config{RootCAs: authorities}, err
	case t.CAFingerprint != "":
		fingerprint, err := hex.DecodeString(strings.ReplaceAll(strings.TrimSpace(t.CAFingerprint), ":", ""))
		if err != nil || len(fingerprint) != sha256.Size {
			return nil, errors.New("ca_fingerprint must be a SHA-256 digest: 64 hex digits, with or without colons")
		}
		// The usual check needs the authority before the handshake, so ours takes its place.
		return &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
			return verifyPinned(state.PeerCertificates, [sha256.Size]byte(fingerprint), host)
		}}, nil
	}
	return &tls.Config{}, nil
}

// verifyPinned checks the chain up to the pinned certificate, and the host name. elastic-transport only looks for
// the certificate in the chain, but it is public, so anyone could present it beside their own.
func verifyPinned(chain []*x509.Certificate, fingerprint [sha256.Size]byte, host string) error {
	options := x509.VerifyOptions{DNSName: host, Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	err := errors.New("no certificate that the server presents has the ca_fingerprint")
	for _, certificate := range chain {
		options.Intermediates.AddCert(certificate)
		if sha256.Sum256(certificate.Raw) == fingerprint {
			options.Roots.AddCert(certificate)
			_, err = chain[0].Verify(options)
			break
		}
	}
	if err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

// httpTransport is an HTTP transport to one host. It rereads the CA file when a certificate fails it.
type httpTransport struct {
	trust   Trust
	host    string
	idle    int
	current atomic.Pointer[http.Transport]
}

func (c *httpTransport) load() error {
	secured, err := c.trust.tlsConfig(c.host)
	if err != nil {
		return err
	}
	old := c.current.Swap(&http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dial,
		TLSClientConfig:     secured,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: c.idle,
		IdleConnTimeout:     50 * time.Second, // load balancers commonly close at 60
		DisableCompression:  true,
	})
	if old != nil {
		old.CloseIdleConnections()
	}
	return nil
}

func (c *httpTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.current.Load().RoundTrip(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted && c.trust.CAFile != "" {
		err = errors.Join(err, c.load())
	}
	return response, err
}
