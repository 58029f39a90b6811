package servers

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

const (
	securityPlugin = "opensearch-security"
	// Role is the one role of the user that the programs log in as. It allows nothing until the administrator defines it.
	Role = "tailrace"

	// The engine listens on loopback only, so its users can share a password that is no secret.
	password     = "loopback-only"
	passwordHash = "$2y$04$TailraceTestsLoopback.LNVMWEPDOGLXAive.wuzOwscB8C1QMi"
)

// HTTP stays plain, so that tests can put proxies in between. The plugin insists on TLS between nodes.
const securitySettings = `plugins.security.ssl.transport.pemcert_filepath: certificate.pem
plugins.security.ssl.transport.pemkey_filepath: key.pem
plugins.security.ssl.transport.pemtrustedcas_filepath: ca.pem
plugins.security.nodes_dn: [CN=node]
plugins.security.allow_default_init_securityindex: true
plugins.security.restapi.roles_enabled: [all_access]
`

// securityConfig is what the plugin first fills its index with, by file. All else keeps the plugin's defaults.
var securityConfig = map[string]struct{ kind, entries string }{
	"config": {"config", `config: {dynamic: {authc: {basic: {http_enabled: true, order: 0,
  http_authenticator: {type: basic, challenge: true}, authentication_backend: {type: intern}}}}}`},
	"internal_users": {"internalusers", fmt.Sprintf("admin: {hash: %[1]q}\nindexer: {hash: %[1]q}", passwordHash)},
	"roles_mapping":  {"rolesmapping", "all_access: {users: [admin]}\n" + Role + ": {users: [indexer]}"},
	"roles":          {"roles", ""},
	"action_groups":  {"actiongroups", ""},
	"tenants":        {"tenants", ""},
}

// Login is a user of an engine. The zero value is for an engine that asks for none.
type Login struct{ User, Password string }

// Sign makes the request the user's.
func (l Login) Sign(request *http.Request) {
	if l.User != "" {
		request.SetBasicAuth(l.User, l.Password)
	}
}

// Admin may do anything on the set's engine.
func (s Set) Admin() Login { return s.login("admin") }

// Indexer has only the Role.
func (s Set) Indexer() Login { return s.login("indexer") }

func (s Set) login(user string) Login {
	if s.Engine != OpenSearch2 {
		return Login{}
	}
	return Login{user, password}
}

func installSecuredOpenSearch(ctx context.Context, r release) (installation, error) {
	from, err := installOpenSearch(ctx, r)
	if err != nil {
		return from, err
	}
	plugin := artifact{"org.opensearch.plugin", securityPlugin, r.version + ".0", "zip"}
	from.plugin, err = download(plugin.name+"-"+plugin.version, func(dir string) error { return unzipFromMaven(ctx, dir, plugin) })

	authority := NewAuthority()
	certificate, key := authority.Issue("node", 24*time.Hour)
	from.settings = securitySettings
	from.files = map[string]string{"certificate.pem": certificate, "key.pem": key, "ca.pem": authority.PEM}
	for name, file := range securityConfig {
		from.files[securityPlugin+"/"+name+".yml"] = fmt.Sprintf("_meta: {type: %s, config_version: 2}\n%s\n", file.kind, file.entries)
	}
	return from, err
}
