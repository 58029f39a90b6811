//go:build real

package e2e

import (
	"fmt"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/tests/servers"
)

// byOAuth is the config that makes a program log in to Kafka as the user, with a token that the broker verifies.
func (s *secured) byOAuth(user string) string {
	return fmt.Sprintf(`kafka: {brokers: [%s], sasl: {mechanism: oauthbearer, username: '', password_file: '', extensions: {logicalCluster: lkc-1},
  oauth: {token_url: %q, ca_file: %q, client_id: %s, client_secret_file: %q, scopes: kafka}}}`,
		s.Secured.Signed, s.Secured.Provider.TokenURL, s.CAFile, user, s.Path("secrets/"+user))
}

func (s *secured) checkNamesWrongOAuthSettings() {
	provider := s.Secured.Provider
	s.secrets = append(s.secrets, servers.TokenPrefix)
	check := func(keys string, succeeds bool, want ...string) {
		s.t.Helper()
		s.command(s.agent("checked", s.As("agent"), s.byOAuth("agent"), "kafka: {sasl: {oauth: {"+keys+"}}}"), succeeds, "check --connect", want...)
	}
	check("", true, "ok    Write Kafka topic tailrace\n")
	check("client_secret_file: '', client_secret: "+wrongSecret, false, "cannot get a token from "+provider.TokenURL, "check client_id and the client's secret")
	check("ca_file: ''", false, "set kafka.sasl.oauth.ca_file")
	check("scopes: another", false, "the broker refuses the token")
	provider.Forge.Store(true)
	check("", false, "invalid_token", "trusts that provider's keys")
	provider.Forge.Store(false)
}

// renewTokens has connections outlive their tokens, and then the provider go away for longer than a token lasts.
func (s *secured) renewTokens() {
	provider := s.Secured.Provider
	agent := s.agent("oauth", s.As("agent"), s.byOAuth("agent")).Start()
	indexer := s.indexer("oauth", s.As("indexer"), s.byOAuth("indexer")).Start()
	writeUntil := func(what string, done func() bool) {
		s.WaitFor(what, func() bool {
			s.write("oauth", fmt.Sprint("line ", len(s.lines)))
			return done()
		})
	}
	s.write("oauth", "with the first token")
	s.WaitForMessages(s.lines...)
	began, issued := time.Now(), provider.Issued.Load()
	writeUntil("tokens to expire", func() bool { return time.Since(began) > servers.TokenLifetime+time.Second })
	s.WaitForMessages(s.lines...)
	if provider.Issued.Load() < issued+2 {
		s.t.Error("the programs went on without a new token each")
	}

	provider.Away.Store(true)
	writeUntil("both programs to miss the provider", func() bool {
		return strings.Contains(agent.Log(), "cannot get a token") && strings.Contains(indexer.Log(), "cannot get a token")
	})
	s.look(agent)
	s.look(indexer)
	provider.Away.Store(false)
	s.WaitForMessages(s.lines...)
	s.command(indexer, true, "verify")
	agent.Stop()
	indexer.Stop()
}
