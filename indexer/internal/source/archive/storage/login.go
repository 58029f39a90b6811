package storage

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// Keys are credentials in the config. The file is read for each request, so that a changed secret needs no restart.
type Keys struct {
	AccessKeyID         string `yaml:"access_key_id"`
	SecretAccessKey     string `yaml:"secret_access_key"`
	SecretAccessKeyFile string `yaml:"secret_access_key_file"`
	SessionToken        string `yaml:"session_token"`
}

func (k Keys) validateKeys() error {
	switch {
	case k == Keys{}:
		return nil
	case k.SecretAccessKey != "" && k.SecretAccessKeyFile != "":
		return config.At(errors.New("secret_access_key and secret_access_key_file exclude each other; keep one"), "secret_access_key_file")
	case k.AccessKeyID == "" || k.SecretAccessKey+k.SecretAccessKeyFile == "":
		return errors.New("access_key_id goes with secret_access_key or secret_access_key_file; set both, or neither to use the environment's credentials")
	}
	_, err := k.Retrieve()
	return config.At(err, "secret_access_key_file")
}

// Retrieve implements credentials.Provider.
func (k Keys) Retrieve() (value credentials.Value, err error) {
	secret := k.SecretAccessKey
	if k.SecretAccessKeyFile != "" {
		secret, err = config.SecretLine(k.SecretAccessKeyFile)
	}
	return credentials.Value{
		AccessKeyID: strings.TrimSpace(k.AccessKeyID), SecretAccessKey: strings.TrimSpace(secret),
		SessionToken: strings.TrimSpace(k.SessionToken), SignerType: credentials.SignatureV4,
	}, err
}

// RetrieveWithCredContext implements credentials.Provider.
func (k Keys) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	return k.Retrieve()
}

// IsExpired implements credentials.Provider.
func (Keys) IsExpired() bool { return true }

// login is the one source of credentials that is in use. The client's own chain of sources would
// hide why one has failed, and go on to ask the metadata service, or to send requests unsigned.
type login struct {
	credentials.Provider
	source string
	last   atomic.Pointer[credentials.Value]
}

const sharedFiles = "AWS's shared credentials and config files"

// newLogin takes the first source that is set up, in the order of Amazon's own tools.
func newLogin(keys Keys, region string) *login {
	set := func(name string) bool { return os.Getenv(name) != "" }
	// Metadata services are on the host's own link, where no proxy reaches.
	direct := &http.Client{Timeout: silence / 2, Transport: &http.Transport{}}
	switch {
	case keys != Keys{}:
		return &login{Provider: keys, source: "archive.access_key_id and its secret"}
	case set("AWS_ACCESS_KEY_ID") || set("AWS_SECRET_ACCESS_KEY"):
		return &login{Provider: &credentials.EnvAWS{}, source: "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"}
	case set("AWS_WEB_IDENTITY_TOKEN_FILE"):
		sts := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_STS"), os.Getenv("AWS_ENDPOINT_URL"))
		return &login{Provider: &credentials.IAM{Endpoint: sts, Region: region, Client: &http.Client{Timeout: silence}}, source: "the web identity in AWS_WEB_IDENTITY_TOKEN_FILE"}
	case set("AWS_PROFILE") || set("AWS_SHARED_CREDENTIALS_FILE") || hasSharedCredentials():
		return &login{Provider: &credentials.FileAWSCredentials{}, source: sharedFiles}
	case set("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") || set("AWS_CONTAINER_CREDENTIALS_FULL_URI"):
		return &login{Provider: &credentials.IAM{Client: direct}, source: "the container's role"}
	case strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true"):
		return &login{Provider: Keys{}, source: "the config, the environment or " + sharedFiles}
	}
	return &login{Provider: &credentials.IAM{Endpoint: os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), Client: direct}, source: "the instance's role"}
}

// hasSharedCredentials looks at the files without running what they name, since that may be slow.
func hasSharedCredentials() bool {
	home, err := os.UserHomeDir()
	if _, missing := os.Stat(home + "/.aws/credentials"); err == nil && missing == nil {
		return true
	}
	text, _ := config.ReadFile(cmp.Or(os.Getenv("AWS_CONFIG_FILE"), home+"/.aws/config")) // Most hosts have none.
	return strings.Contains(string(text), "aws_access_key_id") || strings.Contains(string(text), "credential_process") || strings.Contains(string(text), "sso_role_name")
}

// RetrieveWithCredContext implements credentials.Provider.
func (l *login) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	value, err := l.Provider.RetrieveWithCredContext(cc)
	switch {
	case err != nil && l.source == sharedFiles: // The parser's errors quote the file's lines.
		err = errors.New("the profile is missing or incomplete, or the files cannot be read")
	case err == nil && (value.AccessKeyID == "" || value.SecretAccessKey == ""):
		err = errors.New("there is no key with a secret")
	}
	if err != nil {
		return value, &loginError{l.source, err}
	}
	l.last.Store(&value)
	return value, nil
}

// IsExpired implements credentials.Provider.
func (l *login) IsExpired() bool { return l.last.Load() == nil || l.Provider.IsExpired() }

func (l *login) hideSecrets(text string) string {
	if value := l.last.Load(); value != nil {
		for _, secret := range []string{value.SecretAccessKey, value.SessionToken} {
			if secret != "" {
				text = strings.ReplaceAll(text, secret, "[hidden]")
			}
		}
	}
	return text
}

type loginError struct {
	source string
	cause  error
}

func (e *loginError) Error() string {
	return fmt.Sprintf("cannot get credentials from %s: %v; mend that, or set archive.access_key_id and secret_access_key", e.source, e.cause)
}
