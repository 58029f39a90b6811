package storage

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestBadKeysAreRefusedWithoutShowingASecret(t *testing.T) {
	const bucket = "s3://bucket"
	for want, c := range map[string]Config{
		"url is missing":     {},
		"three slashes":      {URL: "file://archive"},
		"goes in endpoint":   {URL: "https://me:hunter2@s3.example/bucket"},
		"keys of their own":  {URL: "s3://me:hunter2@bucket/logs"},
		"write it without":   {URL: "s3://bucket/a/../b"},
		"keys for S3 are":    {URL: "file:///archive", S3: S3{Region: "eu"}},
		"not of the form":    {URL: bucket, S3: S3{Endpoint: "http://me:hunter2@127.0.0.1"}},
		"set both":           {URL: bucket, S3: S3{Keys: Keys{SecretAccessKey: "hunter2"}}},
		"cannot read the se": {URL: bucket, S3: S3{Keys: Keys{AccessKeyID: "me", SecretAccessKeyFile: "hunter2"}}},
	} {
		if err := c.Validate(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %q, have %v", want, err)
		}
	}
}

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// isolate clears the environment's credentials, and gives a count of the requests to a mock that stands for every source of them.
func isolate(t *testing.T) (mock string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		requests.Add(1)
		switch {
		case request.FormValue("WebIdentityToken") != "":
			fmt.Fprint(w, `<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleWithWebIdentityResult><Credentials>
				<AccessKeyId>web</AccessKeyId><SecretAccessKey>hunter2</SecretAccessKey></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`)
		case request.URL.Path == "/container":
			fmt.Fprint(w, `{"AccessKeyId": "container", "SecretAccessKey": "hunter2", "Token": "hunter2-token"}`)
		default:
			http.NotFound(w, request)
		}
	}))
	t.Cleanup(server.Close)
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.URL)
	t.Setenv("AWS_ENDPOINT_URL_STS", server.URL)
	return server.URL, requests
}

func TestTheFirstSourceOfCredentialsIsTheOnlyOneAsked(t *testing.T) {
	// The service refuses every request with a page that repeats its headers.
	service := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, "<Error><Code>Refused</Code><Message>%s %s</Message></Error>", request.Header.Get("X-Amz-Security-Token"), request.Header.Get("Authorization"))
	}))
	service.Config.ErrorLog = log.New(io.Discard, "", 0)
	service.StartTLS()
	defer service.Close()
	authority := writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: service.Certificate().Raw})))
	mock, requests := isolate(t)
	c := Config{URL: "s3://bucket", Endpoint: service.URL, Region: "eu", CAFile: authority}
	want := func(text string, asked int32) {
		t.Helper()
		store, err := Open(c)
		if err == nil {
			_, err = store.Folders(t.Context())
		}
		if n := requests.Swap(0); err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "hunter2") || min(n, 1) != asked {
			t.Errorf("want %q; after %d requests for credentials have %v", text, n, err)
		}
	}
	want("cannot get credentials", 0)
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", mock+"/container")
	want("Credential=container/", 1)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", writeFile(t, "[default]\nhunter2\n"))
	want("the profile is missing", 0)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", writeFile(t, "[default]\naws_access_key_id = file\naws_secret_access_key = hunter2\n"))
	want("Credential=file/", 0)
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", writeFile(t, "token"))
	want("Credential=web/", 1)
	t.Setenv("AWS_ACCESS_KEY_ID", "environment")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
	want("Credential=environment/", 0)
	c.Keys = Keys{AccessKeyID: "config", SecretAccessKeyFile: writeFile(t, "hunter2\n")}
	want("Credential=config/", 0)
	c.CAFile = ""
	want("set archive.ca_file", 0)
}
