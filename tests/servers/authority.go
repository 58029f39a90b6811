package servers

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// Authority signs certificates for 127.0.0.1.
type Authority struct {
	// PEM is its own certificate.
	PEM string

	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// NewAuthority makes one that nobody trusts yet.
func NewAuthority() *Authority {
	a := &Authority{key: newKey(), certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: "Tailrace tests " + rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}}
	a.PEM = a.sign(a.certificate, a.key, 24*time.Hour)
	return a
}

// Issue gives a certificate and its key, in PEM form. With a negative lifetime it has expired.
func (a *Authority) Issue(name string, lifetime time.Duration) (certificate, key string) {
	private := newKey()
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{{127, 0, 0, 1}}}
	return a.sign(template, private, lifetime), armour("PRIVATE KEY", sure(x509.MarshalPKCS8PrivateKey(private)))
}

func (a *Authority) sign(template *x509.Certificate, key *ecdsa.PrivateKey, lifetime time.Duration) string {
	template.NotBefore, template.NotAfter = time.Now().Add(-48*time.Hour), time.Now().Add(lifetime)
	return armour("CERTIFICATE", sure(x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)))
}

func newKey() *ecdsa.PrivateKey { return sure(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func armour(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// sure is for calls whose arguments are fixed here, and valid.
func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
