package kafkaclient

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"
)

// explain adds the remedy to the reason why a connection failed.
func (c *Connection) explain(err error) error {
	operation, _ := errors.AsType[*net.OpError](err)
	var remedy string
	switch {
	case holds[x509.UnknownAuthorityError](err):
		remedy = "set kafka.tls.ca_file to the authority that signed the broker's certificate"
	case holds[x509.HostnameError](err):
		remedy = "set kafka.tls.server_name to a name in the broker's certificate"
	case holds[*tls.CertificateVerificationError](err):
		remedy = "check the broker's certificate, and this host's clock"
	case operation != nil && operation.Op == "remote error":
		remedy = "set kafka.tls.cert_file and key_file to a certificate that the broker trusts"
	case operation != nil && operation.Op == "dial":
		remedy = "check that the broker runs, and that this host can reach that address"
	case strings.Contains(err.Error(), "speaking to a tls endpoint"): // the library gives it no type
		return errors.New("it answers with TLS; set kafka.tls")
	case errors.Is(err, kerr.SaslAuthenticationFailed) && c.SASL != nil:
		remedy = c.SASL.login().remedy
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		remedy = "set kafka.sasl.mechanism to one that this listener offers"
	case errors.Is(err, kerr.IllegalSaslState):
		remedy = "this listener takes no login, so use another port or remove kafka.sasl"
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("it gave no answer (%w); check that this is a broker's port, and that no firewall drops the traffic", err)
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return fmt.Errorf("it closed the connection (%w); check %s", err, c.suspects())
	default:
		return err
	}
	return fmt.Errorf("%w; %s", err, remedy)
}

// suspects names the config keys that, if wrong, make a broker close the connection with no error.
func (c *Connection) suspects() string {
	if c.SASL != nil {
		return "the credentials in kafka.sasl, and kafka.tls"
	}
	return "whether kafka.tls and kafka.sasl suit this listener"
}

func holds[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
