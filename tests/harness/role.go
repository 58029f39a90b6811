package harness

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/tests/servers"
)

var documentedOpenSearchRole = regexp.MustCompile(`(?ms)^PUT (/_plugins/_security/api/roles/` + servers.Role + `)\n(\{.*?^\})`)

func securityManual(t T) string {
	t.Helper()
	manual, err := os.ReadFile(filepath.Join(Root(t), "docs", "security.md"))
	Must(t, err)
	return string(manual)
}

// OpenSearchRole gives the path and the body of the request with which docs/security.md defines its role.
func OpenSearchRole(t T) (path, body string) {
	t.Helper()
	found := documentedOpenSearchRole.FindStringSubmatch(securityManual(t))
	if found == nil {
		t.Fatalf("docs/security.md does not define the OpenSearch role %s", servers.Role)
	}
	return found[1], found[2]
}

// definedRoles makes each process define the role once for each engine.
var definedRoles sync.Map

// defineRole makes the manual's request, so that the programs have that role and nothing else.
func (s *Servers) defineRole(t T) {
	t.Helper()
	path, body := OpenSearchRole(t)
	once, _ := definedRoles.LoadOrStore(s.directEngine, sync.OnceValue(func() error {
		_, err := (&Rig{Servers: *s, Patience: time.Minute}).try(http.MethodPut, path, body, nil)
		return err
	}))
	Must(t, once.(func() error)())
}

// AsAdmin signs a request to the engine, if that asks for a login.
func (s *Servers) AsAdmin(request *http.Request) { s.adminLogin.Sign(request) }

// loginKeys continue the elasticsearch section of a config.
func (s *Servers) loginKeys() string {
	if s.indexerLogin.User == "" {
		return ""
	}
	return fmt.Sprintf(", username: %s, password: %s", s.indexerLogin.User, s.indexerLogin.Password)
}
