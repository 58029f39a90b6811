package awslogin

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestARefusedWebIdentityIsExplainedWithoutItsToken(t *testing.T) {
	isolate(t)
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, "<Error><Message>%s is invalid</Message></Error>", r.FormValue("WebIdentityToken"))
	}))
	defer sts.Close()
	write(t, "token", "hunter2")
	t.Setenv("AWS_ENDPOINT_URL_STS", sts.URL)
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", "token")
	if _, err := New("").Get(t.Context()); !strings.Contains(fmt.Sprint(err), `[hidden] is invalid"; check AWS_WEB_IDENTITY_TOKEN_FILE`) {
		t.Errorf("have %v", err)
	}
}
