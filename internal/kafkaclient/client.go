// Package kafkaclient is how both programs use Kafka: it connects and logs in, creates
// missing topics, checks permissions, and follows the brokers' clock.
package kafkaclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// Connection is the part of the kafka section that both programs share.
type Connection struct {
	Brokers []string `yaml:"brokers"`
	TLS     *TLS     `yaml:"tls"`
	SASL    *SASL    `yaml:"sasl"`
}

// Validate checks the keys without connecting.
func (c *Connection) Validate() error {
	if len(c.Brokers) == 0 {
		return errors.New("kafka.brokers is missing; list at least one HOST:PORT")
	}
	errs := []error{config.At(c.TLS.validate(), "tls"), config.At(cmp.Or(c.SASL.validate(), c.validateMSK()), "sasl")}
	for i, broker := range c.Brokers {
		_, port, _ := net.SplitHostPort(broker)
		if strings.Contains(broker, "@") { // it is not repeated, as it may hold a password
			errs = append(errs, config.At(fmt.Errorf("broker %d holds a login; write only HOST:PORT, and the login in kafka.sasl", i+1), "brokers", i))
		} else if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			errs = append(errs, config.At(fmt.Errorf("broker %q is not HOST:PORT; write for example 127.0.0.1:9092", broker), "brokers", i))
		}
	}
	return errors.Join(errs...)
}

// NewClient makes a client that reports unreachable brokers to outages. It does not connect yet.
func (c *Connection) NewClient(name string, outages *outage.Tracker, options ...kgo.Opt) (*kgo.Client, error) {
	dial := (&net.Dialer{Timeout: 10 * time.Second}).DialContext
	if c.TLS.on() {
		dial = c.TLS.dial
	}
	if c.SASL != nil {
		dial = hidingSecrets(dial, &c.SASL.sent)
		options = append(options, kgo.SASL(c.SASL.login().Mechanism))
	}
	return kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(c.Brokers...),
		kgo.Dialer(dial),
		kgo.ClientID(name),
		kgo.WithHooks(connectHook{outages, c}),
		kgo.MetadataMinAge(time.Second),
		kgo.DisableClientMetrics(),
	}, options...)...)
}

// NoteFailure reports a failed request as an outage. It leaves out a network error while
// an unreachable broker is reported already, since that is the cause.
func NoteFailure(ctx context.Context, outages *outage.Tracker, subject string, err error) {
	if err != nil && ctx.Err() == nil && (holds[*kerr.Error](err) || outages.Err() == nil) {
		outages.Fail(subject, err)
	}
}

type connectHook struct {
	outages    *outage.Tracker
	connection *Connection
}

func (h connectHook) OnBrokerConnect(broker kgo.BrokerMetadata, took time.Duration, _ net.Conn, err error) {
	subject := "Kafka at " + net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
	if h.connection.SASL != nil && errors.Is(err, kerr.SaslAuthenticationFailed) {
		h.connection.SASL.login().refused()
	}
	if err == nil {
		h.outages.Clear(subject)
	} else if !errors.Is(err, context.Canceled) && !errors.Is(err, kgo.ErrClientClosed) {
		h.outages.FailDial(took, subject, h.connection.explain(err))
	}
}
