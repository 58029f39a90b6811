package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/credential"
	"github.com/tailrace-logs/tailrace/internal/credential/awslogin"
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
	_, err := k.read(context.Background())
	return config.At(err, "secret_access_key_file")
}

func (k Keys) read(context.Context) (value credentials.Value, err error) {
	secret := k.SecretAccessKey
	if k.SecretAccessKeyFile != "" {
		secret, err = config.SecretLine(k.SecretAccessKeyFile)
	}
	return credentials.Value{
		AccessKeyID: strings.TrimSpace(k.AccessKeyID), SecretAccessKey: strings.TrimSpace(secret),
		SessionToken: strings.TrimSpace(k.SessionToken), SignerType: credentials.SignatureV4,
	}, err
}

// login gives the client the config's keys, or else the credentials that the indexer finds for all of AWS.
type login struct {
	get    func(context.Context) (credentials.Value, error)
	source string
	last   atomic.Pointer[credentials.Value]
}

func newLogin(keys Keys, region string) *login {
	if keys != (Keys{}) {
		return &login{get: keys.read, source: "archive.access_key_id and its secret"}
	}
	found := awslogin.New(region)
	return &login{get: found.Get, source: found.Source}
}

// RetrieveWithCredContext implements credentials.Provider.
func (l *login) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	value, err := l.get(cmp.Or(cc.Context, context.Background()))
	if err != nil {
		return value, &loginError{err}
	}
	l.last.Store(&value)
	return value, nil
}

// Retrieve implements credentials.Provider.
func (l *login) Retrieve() (credentials.Value, error) {
	return l.RetrieveWithCredContext(new(credentials.CredContext))
}

// IsExpired implements credentials.Provider. It has the client ask for each request, since get knows when to renew.
func (*login) IsExpired() bool { return true }

func (l *login) hideSecrets(text string) string {
	if value := l.last.Load(); value != nil {
		return credential.Hide(text, value.SecretAccessKey, value.SessionToken)
	}
	return text
}

type loginError struct{ cause error }

func (e *loginError) Error() string {
	return fmt.Sprintf("%v; mend that, or set archive.access_key_id and secret_access_key", e.cause)
}
