//go:build real

package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

const wrongSecret = "wr0ng-s3cret"

func (s *secured) checkNamesWrongSettings() {
	s.secrets = append(s.secrets, wrongSecret)
	trust, mutual := "tls: {ca_file: "+s.CAFile+"}", "brokers: ["+s.Secured.Mutual+"], "
	login := "sasl: {mechanism: scram-sha-512, username: agent, password: " + wrongSecret + "}"
	for keys, want := range map[string]string{
		"":                            "kafka.tls",
		"tls: true":                   "set kafka.tls.ca_file",
		trust:                         "kafka.sasl",
		trust + ", " + login:          "check the credentials in kafka.sasl",
		mutual + trust:                "set kafka.tls.cert_file",
		"tls: {server_name: another}": "set kafka.tls.server_name",
		"brokers: [" + s.Secured.Admin + "], " + trust: "kafka.tls",
		"brokers: [" + s.Secured.Admin + "], " + login: "remove kafka.sasl",
	} {
		s.command(s.agent("checked", "kafka: {"+keys+"}"), false, "check --connect", "FAIL  Connect to Kafka at 127.0.0.1:", want)
	}
	for keys, want := range map[string]string{
		"": "set elasticsearch.ca_file",
		"ca_file: " + s.CAFile + ", username: indexer, password: " + wrongSecret:                         "the credentials were refused",
		"urls: [" + strings.Replace(s.EngineURL, "https://", "http://indexer:"+wrongSecret+"@", 1) + "]": "the right scheme",
	} {
		s.command(s.indexer("checked", s.As("agent"), "elasticsearch: {"+keys+"}"), false, "check --connect", "FAIL  Connect to Elasticsearch", want)
	}
}

func (s *secured) checkNamesMissingPermissions() {
	agent, indexer := s.agent("checked", s.As("agent")), s.indexer("checked", s.As("indexer"))
	s.command(agent, false, "check --connect", "ok    Connect to Kafka at $BROKER", "give agent an ACL for Write on the topic tailrace\n",
		"warn  Write Kafka topic tailrace-heartbeats")
	s.command(indexer, false, "check --connect", "Read on the topic tailrace\n", "Write on the topic tailrace-indexer-dead-letters\n",
		"Read on the group tailrace-indexer\n", "manage_index_templates", "manage, read, write on tailrace-*\n", "manage, read, write on tailrace_state\n")

	// Describe shows a resource and allows nothing else. The documented ACLs imply it.
	s.Allow("agent", "Describe", "topic", "tailrace")
	s.Allow("indexer", "Describe", "group", "tailrace-indexer")
	s.command(agent, false, "check --connect", "FAIL  Create Kafka topic tailrace:", "Write on the topic tailrace\n")
	s.command(indexer, false, "check --connect", "Read on the group tailrace-indexer\n")
}

// fault is a file with the wrong content, and what a program says about it.
type fault struct{ config, wrong, right, reason string }

// mendFaultsOnDisk goes through every way to log in.
func (s *secured) mendFaultsOnDisk() {
	faults, agents := s.agentFaults(), map[string]*harness.Program{}
	for host, f := range faults {
		s.put(host, f.wrong)
		s.write(host, "from "+host)
		agents[host] = s.agent(host, strings.ReplaceAll(f.config, "$FILE", s.Path("secrets/"+host))).Start()
	}
	s.put("engine", wrongSecret)
	indexer := s.indexer("mended", s.As("indexer"), "elasticsearch: {password_file: $DIR/secrets/engine, ca_file: '', ca_fingerprint: "+s.fingerprint()+"}")
	s.put("indexer", wrongSecret)
	indexer.Start().WaitForLog("the credentials were refused")
	s.look(indexer)
	s.put("engine", s.Secured.Passwords["indexer"])
	indexer.WaitForLog("check the credentials in kafka.sasl")
	s.put("indexer", s.Secured.Passwords["indexer"])
	for host, f := range faults {
		agents[host].WaitForLog(f.reason)
		s.look(agents[host])
		s.put(host, f.right)
	}
	s.WaitForMessages(s.lines...)
	indexer.Stop()
	for _, agent := range agents {
		agent.Stop()
	}
}

// agentFaults are by host, whose file under secrets/ is $FILE.
func (s *secured) agentFaults() map[string]fault {
	login := func(keys string) string { return "kafka: {tls: {ca_file: " + s.CAFile + "}, sasl: {" + keys + "}}" }
	password := func(mechanism string) fault {
		return fault{login("mechanism: " + mechanism + ", username: agent, password_file: $FILE"), wrongSecret, s.Secured.Passwords["agent"], "check the credentials in kafka.sasl"}
	}
	mutual := fmt.Sprintf("kafka: {brokers: [%s], tls: {ca_file: %s, cert_file: $FILE, key_file: $FILE}}", s.Secured.Mutual, s.CAFile)
	ours, other := s.Secured.Authority, servers.NewAuthority()
	return map[string]fault{
		"scram-256": password("scram-sha-256"),
		"scram-512": password("scram-sha-512"),
		"plain":     password("plain"),
		"token":     {login("mechanism: oauthbearer, token_file: $FILE"), s.token(-time.Hour), s.token(time.Hour), "check the credentials in kafka.sasl"},
		"expired":   {mutual, s.certificate(ours, -time.Hour), s.certificate(ours, time.Hour), "expired on"},
		"foreign":   {mutual, s.certificate(other, time.Hour), s.certificate(ours, time.Hour), "kafka.tls"},
		"authority": {strings.Replace(s.As("agent"), s.CAFile, "$FILE", 1), other.PEM, ours.PEM, "set kafka.tls.ca_file"},
	}
}

// certificate gives the agent's certificate and key in one text.
func (s *secured) certificate(authority *servers.Authority, lifetime time.Duration) string {
	certificate, key := authority.Issue("agent", lifetime)
	s.secrets = append(s.secrets, strings.Split(key, "\n")[2])
	return certificate + key
}

// token gives the agent's token, which is not signed.
func (s *secured) token(lifetime time.Duration) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := encode(fmt.Appendf(nil, `{"sub":"agent","exp":%d}`, time.Now().Add(lifetime).Unix()))
	s.secrets = append(s.secrets, claims)
	return encode([]byte(`{"alg":"none"}`)) + "." + claims + "."
}

func (s *secured) fingerprint() string {
	block, _ := pem.Decode([]byte(s.Secured.Authority.PEM))
	return fmt.Sprintf(`"%x"`, sha256.Sum256(block.Bytes))
}
