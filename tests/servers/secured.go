package servers

import (
	"context"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha512"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"time"

	"golang.org/x/sync/errgroup"
)

// securedPorts lies between the ports of a set and those of its secured twin.
const securedPorts = 500

// Later lines win over kafkaProperties. The plain listeners are the administrator's.
// Kafka's own check of an OAUTHBEARER token takes one that is not signed.
const securedKafka = `listeners=DIRECT://%[1]s,CONTROLLER://%[2]s,LOGIN://%[3]s,MUTUAL://%[4]s
advertised.listeners=DIRECT://%[1]s,CONTROLLER://%[2]s,LOGIN://%[3]s,MUTUAL://%[4]s
listener.security.protocol.map=DIRECT:PLAINTEXT,CONTROLLER:PLAINTEXT,LOGIN:SASL_SSL,MUTUAL:SSL
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
auto.create.topics.enable=false
ssl.keystore.type=PEM
ssl.keystore.location=both.pem
ssl.truststore.type=PEM
ssl.truststore.location=ca.pem
ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.login.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%[5]s="%[6]s";
listener.name.login.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.login.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.login.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
`

const securedElasticsearch = `xpack.security.enabled: true
xpack.security.autoconfiguration.enabled: false
xpack.security.http.ssl: {enabled: true, certificate: certificate.pem, key: key.pem}
`

// PlainUser is the one user that may log in to Kafka with PLAIN.
const PlainUser = "agent"

// Secured is a broker and an Elasticsearch with TLS, logins and permissions on.
// No user has any permission until the administrator gives it.
type Secured struct {
	Authority *Authority
	// Password is that of PlainUser, and of the engine's administrator.
	Password string
	// Admin is the broker's plain listener, Login takes SASL over TLS, and Mutual a client certificate.
	Admin, Login, Mutual string
	EngineURL            string

	set Set
}

// Secured is the set's twin, with new secrets. It does not run yet.
func (s Set) Secured() *Secured {
	twin := Set{Ports: s.Ports + securedPorts}
	return &Secured{
		Authority: NewAuthority(), Password: rand.Text(), set: twin,
		Admin: twin.address(92), Login: twin.address(96), Mutual: twin.address(97), EngineURL: "https://" + twin.address(200),
	}
}

// Turn is an address that whoever runs the servers listens on, to keep others waiting.
func (s *Secured) Turn() string { return s.set.address(99) }

// Up starts both servers with no data, and waits until they answer.
func (s *Secured) Up(ctx context.Context) error {
	if err := s.Down(); err != nil {
		return err
	}
	certificate, key := s.Authority.Issue("server", 24*time.Hour)
	set := s.set
	set.overrides = overrides{
		kafka:         fmt.Sprintf(securedKafka, s.Admin, set.address(93), s.Login, s.Mutual, PlainUser, s.Password),
		elasticsearch: securedElasticsearch,
		engineFiles:   map[string]string{"certificate.pem": certificate + s.Authority.PEM, "key.pem": key, "users": "admin:" + s.hash(), "users_roles": "superuser:admin"},
	}
	kafka, engine := set.Kafka(), set.elasticsearch()
	engine.ready = s.engineReady
	if err := writeFiles(kafka.Dir, map[string]string{"both.pem": key + certificate, "ca.pem": s.Authority.PEM}); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return kafka.Start(ctx) })
	group.Go(func() error { return engine.Start(ctx) })
	return group.Wait()
}

// Down stops both, and deletes their data.
func (s *Secured) Down() error { return s.set.stop() }

// hash is the administrator's password, as Elasticsearch's users file has it.
func (s *Secured) hash() string {
	salt, text := []byte(rand.Text()+"padded"), base64.StdEncoding.EncodeToString
	return fmt.Sprintf("{PBKDF2}1000$%s$%s", text(salt), text(sure(pbkdf2.Key(sha512.New, s.Password, salt, 1000, 32))))
}

// AsAdmin passes requests on to the engine, as its administrator.
func (s *Secured) AsAdmin() *httputil.ReverseProxy {
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(s.Authority.PEM))
	return &httputil.ReverseProxy{
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "https", s.set.address(200)
			r.Out.SetBasicAuth("admin", s.Password)
		},
	}
}

func (s *Secured) engineReady(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.EngineURL+"/_cluster/health?wait_for_status=yellow&timeout=1s", nil)
	if err != nil {
		return err
	}
	request.SetBasicAuth("admin", s.Password)
	request.Close = true
	response, err := s.AsAdmin().Transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}
