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
		certificate, err := config.Certificate(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, config.At(err, "cert_file")
		}
		settings.Certificates = []tls.Certificate{certificate}
	}
	return settings, nil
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
