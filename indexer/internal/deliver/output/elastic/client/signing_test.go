package client

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/credential/awslogin"
)

func TestNoRefusalRepeatsTheSessionToken(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ACCESS_KEY_ID", "me")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "s3cret")
	t.Setenv("AWS_SESSION_TOKEN", "s3cret/token")
	for _, status := range []int{http.StatusBadRequest, http.StatusForbidden, http.StatusBadGateway} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			token := r.Header.Get("X-Amz-Security-Token")
			http.Error(w, fmt.Sprintf(`{"error": "%s or %s"}`, token, strings.ReplaceAll(token, "/", `\/`)), status)
		}))
		defer server.Close()
		signing := &signingTransport{next: server.Client().Transport, login: awslogin.New("eu-west-1"), region: "eu-west-1"}
		response, err := (&http.Client{Transport: signing}).Get(server.URL)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(body), "[hidden] or [hidden]") {
			t.Errorf("%d: have %s, %s", status, response.Status, body)
		}
	}
}
