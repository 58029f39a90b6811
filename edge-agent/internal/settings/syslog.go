package settings

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/tailrace-logs/tailrace/internal/config"
)

const (
	// minSyslogMessage is what RFC 5425 asks every receiver to take.
	minSyslogMessage = 2 << 10
	maxSyslogMessage = 1 << 20
)

// Syslog is where a source listens for syslog messages. Each address is HOST:PORT, or "" for no listener.
type Syslog struct {
	UDP            string        `yaml:"udp"`
	TCP            string        `yaml:"tcp"`
	TLS            *SyslogTLS    `yaml:"tls"`
	MaxMessageSize config.Size   `yaml:"max_message_size"`
	MaxConnections int           `yaml:"max_connections"`
	IdleTimeout    time.Duration `yaml:"idle_timeout"`
}

// SyslogTLS is a listener for syslog over TLS. With a CAFile, a sender needs a certificate from that authority.
type SyslogTLS struct {
	Address  string `yaml:"address"`
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
	CAFile   string `yaml:"ca_file"`
}

func (s *Syslog) validate() error {
	s.MaxMessageSize = cmp.Or(s.MaxMessageSize, 256<<10)
	s.MaxConnections = cmp.Or(s.MaxConnections, 4096)
	s.IdleTimeout = cmp.Or(s.IdleTimeout, 24*time.Hour)
	errs := []error{
		config.At(validateListener(s.UDP), "udp"),
		config.At(validateListener(s.TCP), "tcp"),
		config.At(notNegative(s.IdleTimeout), "idle_timeout"),
	}
	if s.TLS != nil {
		errs = append(errs, config.At(s.TLS.validate(s.TCP), "tls"))
	}
	if s.UDP == "" && s.TCP == "" && s.TLS == nil {
		errs = append(errs, errors.New("this source has nowhere to listen; write for example syslog: {udp: ':5514', tcp: ':5514'}"))
	}
	if s.MaxMessageSize < minSyslogMessage || s.MaxMessageSize > maxSyslogMessage {
		err := fmt.Errorf("max_message_size is %v; it must be from %v to %v", s.MaxMessageSize, config.Size(minSyslogMessage), config.Size(maxSyslogMessage))
		errs = append(errs, config.At(err, "max_message_size"))
	}
	if s.MaxConnections < 0 {
		errs = append(errs, config.At(fmt.Errorf("max_connections is %d; it must be at least 1", s.MaxConnections), "max_connections"))
	}
	return errors.Join(errs...)
}

func validateListener(address string) error {
	if address == "" {
		return nil
	}
	_, port, _ := net.SplitHostPort(address)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return fmt.Errorf("%q is not HOST:PORT; write ':5514' for every interface, or '127.0.0.1:5514' for this host alone", address)
	}
	return nil
}

func (t *SyslogTLS) validate(plain string) error {
	if t.Address == "" || t.CertFile == "" || t.KeyFile == "" {
		return errors.New("tls needs an address, a cert_file and a key_file, as in {address: ':6514', cert_file: server.pem, key_file: server.key}")
	}
	if t.Address == plain {
		return fmt.Errorf("tcp and tls are both at %s; give tls a port of its own, such as 6514", plain)
	}
	_, err := t.Load()
	return errors.Join(config.At(validateListener(t.Address), "address"), err)
}

// Load reads the files as they are now.
func (t *SyslogTLS) Load() (*tls.Config, error) {
	certificate, err := config.Certificate(t.CertFile, t.KeyFile)
	if err != nil {
		return nil, config.At(err, "cert_file")
	}
	server := &tls.Config{Certificates: []tls.Certificate{certificate}}
	if t.CAFile == "" {
		return server, nil
	}
	server.ClientAuth = tls.RequireAndVerifyClientCert
	server.ClientCAs, err = config.Authorities(t.CAFile)
	return server, config.At(err, "ca_file")
}
