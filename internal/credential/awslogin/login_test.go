package awslogin

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// isolate clears the environment, and gives the URL of a stand-in for STS and the
// metadata services. Each key that it issues is named for how it was asked for.
func isolate(t *testing.T) string {
	signer := regexp.MustCompile(`Credential=([^/]+)/\d+/([^/]+)/sts/`)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const asJSON = `{"Code": "Success", "AccessKeyId": %q, "SecretAccessKey": "hunter2", "Token": "hunter2-token"}`
		switch action := r.FormValue("Action"); {
		case action != "":
			by := r.FormValue("WebIdentityToken")
			if match := signer.FindStringSubmatch(r.Header.Get("Authorization")); match != nil {
				by = match[1] + "@" + match[2]
			}
			fmt.Fprintf(w, `<%[1]sResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><%[1]sResult><Credentials><AccessKeyId>%[2]s</AccessKeyId>
				<SecretAccessKey>hunter2</SecretAccessKey></Credentials></%[1]sResult></%[1]sResponse>`,
				action, by+":"+r.FormValue("RoleArn")+":"+r.FormValue("RoleSessionName")+r.FormValue("ExternalId"))
		case r.URL.Path == "/container":
			fmt.Fprintf(w, asJSON, "container"+r.Header.Get("Authorization"))
		case r.Method == http.MethodPut:
			fmt.Fprint(w, "v2")
		case strings.HasSuffix(r.URL.Path, "/security-credentials/"):
			fmt.Fprint(w, "role")
		default:
			fmt.Fprintf(w, asJSON, "instance-"+r.Header.Get("X-Aws-Ec2-Metadata-Token"))
		}
	}))
	t.Cleanup(server.Close)
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Chdir(t.TempDir())
	t.Setenv("HOME", ".")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.URL)
	t.Setenv("AWS_ENDPOINT_URL_STS", server.URL)
	return server.URL
}

func write(t *testing.T, path, text string) {
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestEachSourceOfCredentials(t *testing.T) {
	const (
		container = "AWS_CONTAINER_CREDENTIALS_FULL_URI=$URL/container "
		keys      = "aws_access_key_id = file\naws_secret_access_key = hunter2\n"
	)
	for name, c := range map[string]struct{ environment, config, want string }{
		"nothing":       {want: "AWS_EC2_METADATA_DISABLED rules out"},
		"variables":     {environment: container + "AWS_ACCESS_KEY_ID=variable AWS_SECRET_ACCESS_KEY=hunter2", want: "key variable."},
		"half of them":  {environment: container + "AWS_SECRET_ACCESS_KEY=hunter2", want: "no key with a secret"},
		"ECS":           {environment: container, want: "key container."},
		"Pod Identity":  {environment: container + "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=token", want: "key containerpod."},
		"IRSA":          {environment: "AWS_WEB_IDENTITY_TOKEN_FILE=token AWS_ROLE_ARN=logs", want: "key pod:logs:tailrace."},
		"default":       {environment: container, config: "[default]\n" + keys, want: "key file."},
		"only a region": {environment: container, config: "[default]\nregion = eu-west-1\n[profile other]\n" + keys, want: "key container."},
		"no profile":    {environment: container + "AWS_PROFILE=absent", config: "[default]\n" + keys, want: "the profile is missing"},
		"broken file":   {environment: container, config: "[default]\nhunter2\n", want: "the files cannot be read"},
		"role": {
			environment: "AWS_PROFILE=logs", want: "key file@eu-west-1:logs:tailraceshop.",
			config: "[default]\n" + keys + "[profile logs]\nrole_arn = logs\nsource_profile = default\nexternal_id = shop\nregion = eu-west-1\n",
		},
		"role of itself":    {config: "[default]\nrole_arn = logs\nsource_profile = default\n" + keys, want: "key file@us-east-1:logs:tailrace."},
		"role of container": {environment: container, config: "[default]\nrole_arn = logs\ncredential_source = EcsContainer\n", want: "key container@us-east-1:logs:tailrace."},
		"role of a token":   {config: "[default]\nrole_arn = logs\nweb_identity_token_file = token\nrole_session_name = me\n", want: "key pod:logs:me."},
		"role of nothing":   {config: "[default]\nrole_arn = logs\n", want: "needs a source_profile"},
		"circle":            {config: "[default]\nrole_arn = a\nsource_profile = b\n[profile b]\nrole_arn = b\nsource_profile = default\n", want: "back to it"},
	} {
		t.Run(name, func(t *testing.T) {
			url := isolate(t)
			write(t, "token", "pod")
			write(t, ".aws/config", c.config)
			for pair := range strings.FieldsSeq(strings.ReplaceAll(c.environment, "$URL", url)) {
				name, value, _ := strings.Cut(pair, "=")
				t.Setenv(name, value)
			}
			value, err := New("").Get(t.Context())
			if got := fmt.Sprintf("key %s. %v", value.AccessKeyID, err); !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
				t.Errorf("want %q, have %q", c.want, got)
			}
		})
	}
}

func TestAnInstancesRoleIsAskedForWithASessionToken(t *testing.T) {
	value, _, err := instanceAt(isolate(t)).fetch(t.Context())
	if err != nil || value.AccessKeyID != "instance-v2" {
		t.Errorf("have %s and %v", value.AccessKeyID, err)
	}
}

func TestTheRegionIsTakenFromAmazonsNames(t *testing.T) {
	t.Setenv("AWS_REGION", "environment")
	for host, want := range map[string]string{
		"b-1.logs.abc123.c2.kafka.eu-west-1.amazonaws.com":          "eu-west-1",
		"boot-abc.c1.kafka-serverless.us-gov-west-1.amazonaws.com.": "us-gov-west-1",
		"vpc-us-east-1-abc.AP-southeast-2.es.amazonaws.com":         "ap-southeast-2",
		"search-logs-abc.cn-north-1.es.amazonaws.com.cn":            "cn-north-1",
		"search-logs-abc.aos.eu-central-1.on.aws":                   "eu-central-1",
		"b-1.logs.c2.kafka.cn-north-1.api.amazonwebservices.com.cn": "cn-north-1",
		"logs.eu-west-1.example.com":                                "environment",
	} {
		if got := Region(host); got != want {
			t.Errorf("%s: have %s", host, got)
		}
	}
}
