package servers

import (
	"context"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha512"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"time"
)

// Later lines win over kafkaProperties. The plain listeners are the administrator's.
// LOGIN takes an OAUTHBEARER token that is not signed. SIGNED takes only the Provider's, and ends a session when its token expires.
const securedKafka = `listeners=DIRECT://%[1]s,CONTROLLER://%[2]s,LOGIN://%[3]s,MUTUAL://%[4]s,SIGNED://%[6]s
advertised.listeners=DIRECT://%[1]s,CONTROLLER://%[2]s,LOGIN://%[3]s,MUTUAL://%[4]s,SIGNED://%[6]s
listener.security.protocol.map=DIRECT:PLAINTEXT,CONTROLLER:PLAINTEXT,LOGIN:SASL_SSL,MUTUAL:SSL,SIGNED:SASL_SSL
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
listener.name.login.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_agent="%[5]s";
listener.name.login.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.login.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.login.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
listener.name.signed.sasl.enabled.mechanisms=OAUTHBEARER
listener.name.signed.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
listener.name.signed.oauthbearer.sasl.server.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler
listener.name.signed.oauthbearer.connections.max.reauth.ms=3600000
sasl.oauthbearer.jwks.endpoint.url=%[7]s
sasl.oauthbearer.expected.issuer=provider
sasl.oauthbearer.expected.audience=kafka
sasl.oauthbearer.clock.skew.seconds=0
`

// This build cannot create the security index, so users and roles are in files, and there are no API keys.
const securedElasticsearch = `xpack.security.enabled: true
xpack.security.autoconfiguration.enabled: false
xpack.security.http.ssl: {enabled: true, certificate: certificate.pem, key: key.pem}
resource.reload.interval.high: 200ms
`

// Users are those of docs/security.md. On the engine each has the role tailrace-USER.
var Users = []string{"agent", "indexer", "operator"}

// Secured is a broker and an Elasticsearch with TLS, logins and permissions on.
// No user has any permission until the administrator gives it.
type Secured struct {
	Authority *Authority
	// Passwords are those of the Users, and of the engine's "admin". On the broker, only agent's works before SCRAM is set up.
	Passwords map[string]string
	// Admin is the broker's plain listener, Login takes SASL over TLS, Mutual a client certificate, and Signed the Provider's tokens.
	Admin, Login, Mutual, Signed string
	EngineURL                    string
	// Provider runs from Up to Down. Its clients are the Users, with their passwords as secrets.
	Provider *Provider

	set Set
}

// Secured is the set's twin, with new secrets. It does not run yet.
// Its engine is Elasticsearch 9 if the set's is, and otherwise Elasticsearch 8.
func (s Set) Secured() *Secured {
	twin := Set{Ports: s.Ports + securedPorts}
	if s.Engine == Elasticsearch9 {
		twin.Engine = s.Engine
	}
	passwords := map[string]string{"admin": rand.Text()}
	for _, user := range Users {
		passwords[user] = rand.Text()
	}
	return &Secured{
		Authority: NewAuthority(), Passwords: passwords, set: twin,
		Admin: twin.address(92), Login: twin.address(96), Mutual: twin.address(97), Signed: twin.address(98),
		EngineURL: "https://" + twin.Search().Address,
	}
}

// Turn is an address that whoever runs the servers listens on, to keep others waiting.
func (s *Secured) Turn() string { return s.set.Turn() }

// Up starts both servers with no data, and waits until they answer.
func (s *Secured) Up(ctx context.Context) error {
	if err := s.Down(); err != nil {
		return err
	}
	certificate, key := s.Authority.Issue("server", 24*time.Hour)
	users, roles := "admin:"+s.hash("admin")+"\n", "superuser:admin\n"
	for _, user := range Users {
		users, roles = users+user+":"+s.hash(user)+"\n", roles+"tailrace-"+user+":"+user+"\n"
	}
	s.Provider = startProvider(s.Authority, s.Passwords)
	set := s.set
	set.BrokerSettings = fmt.Sprintf(securedKafka, s.Admin, set.address(93), s.Login, s.Mutual, s.Passwords["agent"], s.Signed, s.Provider.keySet.URL)
	set.overrides = overrides{
		brokerFlags:    []string{"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=" + s.Provider.keySet.URL},
		engineSettings: securedElasticsearch,
		engineFiles:    map[string]string{"certificate.pem": certificate + s.Authority.PEM, "key.pem": key, "users": users, "users_roles": roles},
	}
	kafka, engine := set.Kafka(), set.Search()
	engine.ready = func(ctx context.Context) error { return s.Ask(ctx, "admin", healthPath) }
	if err := writeFiles(kafka.Dir, map[string]string{"both.pem": key + certificate, "ca.pem": s.Authority.PEM}); err != nil {
		return err
	}
	return startAll(ctx, kafka, engine)
}

// Down stops both, and deletes their data.
func (s *Secured) Down() error {
	if s.Provider != nil {
		s.Provider.close()
	}
	return s.set.Delete()
}

// SetRoles replaces the engine's roles.yml, which it reads again within a moment.
func (s *Secured) SetRoles(text string) error {
	dir := s.set.Search().Dir
	if err := writeFiles(dir, map[string]string{"roles.yml": text}); err != nil {
		return err
	}
	return os.Rename(filepath.Join(dir, "roles.yml"), filepath.Join(dir, "config", "roles.yml")) // so that it never reads half
}

// hash is a user's password, as Elasticsearch's users file has it.
func (s *Secured) hash(user string) string {
	salt, text := []byte(rand.Text()+"padded"), base64.StdEncoding.EncodeToString
	return fmt.Sprintf("{PBKDF2}1000$%s$%s", text(salt), text(sure(pbkdf2.Key(sha512.New, s.Passwords[user], salt, 1000, 32))))
}

// AsAdmin passes requests on to the engine, as its administrator.
func (s *Secured) AsAdmin() *httputil.ReverseProxy {
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(s.Authority.PEM))
	return &httputil.ReverseProxy{
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "https", s.set.Search().Address
			r.Out.SetBasicAuth("admin", s.Passwords["admin"])
		},
	}
}

// Ask gives nil if the engine answers the user's GET with success.
func (s *Secured) Ask(ctx context.Context, user, path string) error {
	return get(ctx, s.AsAdmin().Transport, s.EngineURL+path, Login{user, s.Passwords[user]})
}
