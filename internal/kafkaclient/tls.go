package kafkaclient

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// TLS is on when it is true or names anything. Its files are read for each
// connection, so a renewed certificate needs no restart.
type TLS struct {
	Enabled    *bool  `yaml:"enabled"`
	CAFile     string `yaml:"ca_file"`
	CertFile   string `yaml:"cert_file"`
	KeyFile    string `yaml:"key_file"`
	ServerName string `yaml:"server_name"`
}

// Shorthand allows tls: true.
func (*TLS) Shorthand() string { return "enabled" }

// on is true for an empty section too. Taking tls: {} for plain text would send passwords in the clear.
func (t *TLS) on() bool { return t != nil && (t.Enabled == nil || *t.Enabled) }

func (t *TLS) validate() error {
	if !t.on() {
		return nil
	}
	if (t.CertFile == "") != (t.KeyFile == "") {
		return errors.New("cert_file and key_file go together; set both or neither")
	}
	_, err := t.load()
	return err
}

func (t *TLS) load() (settings *tls.Config, err error) {
	settings = &tls.Config{ServerName: t.ServerName}
	if t.CAFile != "" {
		settings.RootCAs, err = config.Authorities(t.CAFile)
		if err != nil {
			return nil, config.At(err, "ca_file")
		}
	}
	if t.CertFile != "" {
		certificate, err := t.certificate()
		if err != nil {
			return nil, config.At(err, "cert_file")
		}
		settings.Certificates = []tls.Certificate{certificate}
	}
	return settings, nil
}

func (t *TLS) certificate() (tls.Certificate, error) {
	chain, err := config.SecretText(t.CertFile)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("cannot read cert_file: %w", err)
	}
	key, err := config.SecretText(t.KeyFile)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("cannot read key_file: %w", err)
	}
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return certificate, fmt.Errorf("%s and %s must hold a certificate and its key, in PEM form and with no passphrase: %w", t.CertFile, t.KeyFile, err)
	}
	return certificate, nil
}

func (t *TLS) dial(ctx context.Context, network, address string) (net.Conn, error) {
	settings, err := t.load()
	if err != nil {
		return nil, err
	}
	// The broker would refuse it only after the handshake, and without saying why.
	if own := settings.Certificates; len(own) > 0 && time.Now().After(own[0].Leaf.NotAfter) {
		return nil, fmt.Errorf("the certificate in %s expired on %s; renew it", t.CertFile, own[0].Leaf.NotAfter.Format(time.DateOnly))
	}
	return (&tls.Dialer{NetDialer: &net.Dialer{Timeout: 10 * time.Second}, Config: settings}).DialContext(ctx, network, address)
}
