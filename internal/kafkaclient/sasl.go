package kafkaclient

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/aws"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/credential"
	"github.com/tailrace-logs/tailrace/internal/credential/awslogin"
)

// SASL is how to log in. Its files are read at each login, so a changed secret needs no restart.
type SASL struct {
	Mechanism    string `yaml:"mechanism"`
	Username     string `yaml:"username"`
	Password     string `yaml:"password"`
	PasswordFile string `yaml:"password_file"`
	TokenFile    string `yaml:"token_file"`
	OAuth        *OAuth `yaml:"oauth"`
	// Extensions go to the broker with a token.
	Extensions map[string]string `yaml:"extensions"`

	// All clients of a program share one login, and so one token.
	once   sync.Once
	shared login
	sent   credential.Recent
	// awsRegion is that of the brokers.
	awsRegion string
}

const (
	bearer = "oauthbearer"
	mskIAM = "aws-msk-iam"
)

var mechanisms = []string{"plain", "scram-sha-256", "scram-sha-512", bearer, mskIAM}

// Hint implements config.Hinter.
func (*SASL) Hint(key string) string {
	switch key {
	case "token_url", "client_id", "client_secret", "client_secret_file", "scopes":
		return "it belongs under sasl.oauth"
	case "region", "profile", "role_arn", "access_key_id", "secret_access_key":
		return mskIAM + " takes the region from the brokers' names, and credentials from where Amazon's own tools do, such as AWS_PROFILE"
	}
	return ""
}

func (s *SASL) validate() error {
	if s == nil {
		return nil
	}
	s.Mechanism = strings.ReplaceAll(strings.ToLower(s.Mechanism), "_", "-") // Amazon writes AWS_MSK_IAM.
	hasUser := s.Username+s.Password+s.PasswordFile != ""
	hasToken := s.TokenFile != "" || s.OAuth != nil || len(s.Extensions) > 0
	switch {
	case s.Mechanism == "":
		return errors.New("sasl.mechanism is missing; use one of " + strings.Join(mechanisms, ", "))
	case !slices.Contains(mechanisms, s.Mechanism):
		return config.At(config.Unknown("mechanism", s.Mechanism, mechanisms), "mechanism")
	case s.Mechanism == mskIAM && (hasUser || hasToken):
		return errors.New(mskIAM + " takes no other key; it finds credentials where Amazon's own tools do")
	case s.Mechanism == mskIAM:
		return nil
	case s.Mechanism == bearer && (hasUser || (s.TokenFile == "") == (s.OAuth == nil)):
		return errors.New("oauthbearer takes a token_file or an oauth section, and no username or password")
	case s.Mechanism != bearer && (s.Username == "" || (s.Password == "") == (s.PasswordFile == "") || hasToken):
		return errors.New(s.Mechanism + " takes a username, and either password or password_file")
	}
	if err := validateExtensions(s.Extensions); err != nil {
		return config.At(err, "extensions")
	}
	if s.OAuth != nil {
		return config.At(s.OAuth.validate(), "oauth")
	}
	_, err := s.secret()
	return err
}

// validateExtensions applies the grammar of RFC 7628, as a broker does.
func validateExtensions(extensions map[string]string) error {
	letters, printable := regexp.MustCompile(`^[A-Za-z]+$`), regexp.MustCompile(`^[ -~]+$`)
	for name, value := range extensions {
		if !letters.MatchString(name) || name == "auth" || !printable.MatchString(value) {
			return fmt.Errorf("the extension %q needs a name of letters only, other than auth, and a value of printable ASCII", name)
		}
	}
	return nil
}

// validateMSK checks what a login to Amazon MSK needs beside its own keys.
func (c *Connection) validateMSK() error {
	if !c.SASL.is(mskIAM) {
		return nil
	}
	if !c.TLS.on() {
		return errors.New(mskIAM + " works only over TLS; add tls: true to the kafka section")
	}
	for i, broker := range c.Brokers {
		host, _, err := net.SplitHostPort(broker)
		c.SASL.awsRegion = awslogin.Region(host)
		if err == nil && c.SASL.awsRegion == "" {
			return fmt.Errorf("the name of broker %d does not tell its AWS region; use the cluster's own bootstrap address, or set AWS_REGION", i+1)
		}
	}
	return nil
}

func (s *SASL) is(mechanism string) bool { return s != nil && s.Mechanism == mechanism }

func (s *SASL) secret() (string, error) {
	secret, err := secretOf(s.Password, s.PasswordFile+s.TokenFile)
	s.sent.Add(secret)
	return secret, err
}

func secretOf(text, file string) (string, error) {
	if text != "" {
		return text, nil
	}
	return config.SecretLine(file)
}

// login is a mechanism, and what to do when a broker refuses it.
type login struct {
	sasl.Mechanism
	remedy string
	// refused has a fetched credential fetched again.
	refused func()
}

func (s *SASL) login() login {
	s.once.Do(func() {
		switch {
		case s.Mechanism == mskIAM:
			s.shared = s.mskLogin()
		case s.OAuth != nil:
			tokens := credential.NewCache(s.OAuth.fetch)
			s.shared = login{s.bearerOf(tokens.Get), "the broker refuses the token from " + s.OAuth.endpoint() +
				"; check that it trusts that provider's keys, issuer and audience, and check kafka.sasl.extensions", tokens.Refused}
		default:
			s.shared = login{s.mechanism(), "check the credentials in kafka.sasl", func() {}}
		}
	})
	return s.shared
}

func (s *SASL) mskLogin() login {
	keys := awslogin.New(s.awsRegion)
	mechanism := aws.ManagedStreamingIAM(func(ctx context.Context) (aws.Auth, error) {
		value, err := keys.Get(ctx)
		s.sent.Add(value.SessionToken)
		return aws.Auth{AccessKey: value.AccessKeyID, SecretKey: value.SecretAccessKey, SessionToken: value.SessionToken, UserAgent: "tailrace"}, err
	})
	return login{mechanism, "check this host's clock and the credentials from " + keys.Source + ", and allow them kafka-cluster:Connect", keys.Refused}
}

// mechanism is for a secret that stands in the config or in a file.
func (s *SASL) mechanism() sasl.Mechanism {
	salted := func(context.Context) (scram.Auth, error) {
		password, err := s.secret()
		return scram.Auth{User: s.Username, Pass: password}, err
	}
	switch s.Mechanism {
	case "plain":
		return plain.Plain(func(context.Context) (plain.Auth, error) {
			password, err := s.secret()
			return plain.Auth{User: s.Username, Pass: password}, err
		})
	case "scram-sha-256":
		return scram.Sha256(salted)
	case "scram-sha-512":
		return scram.Sha512(salted)
	}
	return s.bearerOf(func(context.Context) (string, error) { return s.secret() })
}

func (s *SASL) bearerOf(get func(context.Context) (string, error)) sasl.Mechanism {
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := get(ctx)
		s.sent.Add(token)
		return oauth.Auth{Token: token, Extensions: s.Extensions}, err
	})
}
