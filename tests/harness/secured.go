package harness

import (
	"context"
	"fmt"
	"net/http/httptest"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-logs/tailrace/tests/servers"
)

// SecuredRig is a rig on a real broker and Elasticsearch of its own, with TLS, logins and permissions on.
// Its names are the defaults, so that permissions can be given just as docs/security.md lists them.
type SecuredRig struct {
	*Rig
	Secured *servers.Secured
	// CAFile holds the authority that signed both servers' certificates.
	CAFile string
}

// NewSecured starts the servers, which takes half a minute; such tests take turns.
// The servers.Users can log in, and may do nothing before Grant.
func NewSecured(t T) *SecuredRig {
	t.Helper()
	secured := servers.FromEnvironment().Secured()
	turn := listenWhenFree(t, secured.Turn())
	t.Cleanup(func() {
		defer turn.Close()
		Must(t, secured.Down())
	})
	Must(t, secured.Up(context.Background()))
	admin := httptest.NewServer(secured.AsAdmin())
	t.Cleanup(admin.Close)

	r := &SecuredRig{Secured: secured}
	r.Rig = On(t, Servers{directBrokers: []string{secured.Admin}, EngineURL: secured.EngineURL, directEngine: admin.URL})
	r.useBrokers(secured.Login)
	r.Topic, r.Group, r.Prefix = "tailrace", "tailrace-indexer", "tailrace"
	r.CAFile = r.Append("secrets/ca.pem", secured.Authority.PEM)
	for _, user := range servers.Users {
		r.addUser(user)
	}
	return r
}

func (r *SecuredRig) addUser(user string) {
	password := r.Secured.Passwords[user]
	r.Append("secrets/"+user, password+"\n")
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := r.Admin().AlterUserSCRAMs(context.Background(), nil, []kadm.UpsertSCRAM{{User: user, Mechanism: mechanism, Iterations: 4096, Password: password}})
		r.Must(err)
		r.Must(altered.Error())
	}
	r.WaitFor("the broker to know "+user, func() bool {
		described, err := r.Admin().DescribeUserSCRAMs(context.Background(), user)
		return err == nil && len(described[user].CredInfos) == 2
	})
}

// As is the config that makes a program log in as one of the servers.Users.
func (r *SecuredRig) As(user string) string {
	login := fmt.Sprintf("username: %s, password_file: %q", user, r.Path("secrets/"+user))
	config := fmt.Sprintf("kafka: {tls: {ca_file: %q}, sasl: {mechanism: scram-sha-512, %s}}\n", r.CAFile, login)
	if user != "agent" {
		config += fmt.Sprintf("elasticsearch: {ca_file: %q, %s}\n", r.CAFile, login)
	}
	return config
}

var (
	documentedACL  = regexp.MustCompile("(?m)^\\| `(\\w+)` \\| (topic|group|transactional id) `([\\w-]+)(\\*?)` \\| ([\\w, ]+) \\|")
	documentedRole = regexp.MustCompile(`(?ms)^PUT /_security/role/tailrace-(\w+)\n(\{.*?^\})`)
)

// Grant gives the servers.Users what docs/security.md lists for them, and nothing else.
func (r *SecuredRig) Grant() {
	r.T.Helper()
	manual := securityManual(r.T)
	// The engine can miss a change of its roles, so each try is a further change.
	var refusal error
	tries := 0
	if !r.poll(func() bool {
		var roles []byte
		for _, role := range documentedRole.FindAllStringSubmatch(manual, -1) {
			roles = fmt.Appendf(roles, "tailrace-%s:\n  {metadata: {try: %d}, %s\n", role[1], tries, strings.ReplaceAll(role[2][1:], "\n", ""))
		}
		tries++
		r.Must(r.Secured.SetRoles(string(roles)))
		refusal = r.Secured.Ask(context.Background(), "indexer", "/_index_template")
		return refusal == nil
	}) {
		r.T.Fatalf("the engine has not read its roles: %v", refusal)
	}
	for _, row := range documentedACL.FindAllStringSubmatch(manual, -1) {
		for operation := range strings.SplitSeq(row[5], ", ") {
			r.Allow(row[1], operation, row[2], row[3]+row[4])
		}
	}
}

// Allow adds an ACL for a "topic", a "group" or a "transactional id", whose name may end in *.
func (r *SecuredRig) Allow(user, operation, kind, name string) {
	r.T.Helper()
	parsed, err := kmsg.ParseACLOperation(operation)
	r.Must(err)
	acl := kadm.NewACLs().Allow("User:" + user).AllowHosts("*").Operations(parsed).ResourcePatternType(kadm.ACLPatternLiteral)
	name, prefixed := strings.CutSuffix(name, "*")
	if prefixed {
		acl.ResourcePatternType(kadm.ACLPatternPrefixed)
	}
	switch kind {
	case "group":
		acl.Groups(name)
	case "topic":
		acl.Topics(name)
	default:
		acl.TransactionalIDs(name)
	}
	created, err := r.Admin().CreateACLs(context.Background(), acl)
	r.Must(err)
	r.Must(created[0].Err)
	r.WaitFor("the broker to apply an ACL", func() bool {
		found, err := r.Admin().DescribeACLs(context.Background(), acl)
		return err == nil && len(found) > 0 && len(found[0].Described) > 0
	})
}
