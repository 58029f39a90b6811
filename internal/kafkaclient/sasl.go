package kafkaclient

import (
	"context"
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// SASL is how to log in. Its files are read at each login, so a changed secret needs no restart.
type SASL struct {
	Mechanism    string `yaml:"mechanism"`
	Username     string `yaml:"username"`
	Password     string `yaml:"password"`
	PasswordFile string `yaml:"password_file"`
	TokenFile    string `yaml:"token_file"`
}

const bearer = "oauthbearer"

func (s *SASL) validate() error {
	if s == nil {
		return nil
	}
	s.Mechanism = strings.ToLower(s.Mechanism)
	switch {
	case s.Mechanism == "":
		return errors.New("sasl.mechanism is missing; use plain, scram-sha-256, scram-sha-512 or oauthbearer")
	case s.mechanism() == nil:
		return config.At(config.Unknown("mechanism", s.Mechanism, []string{"plain", "scram-sha-256", "scram-sha-512", bearer}), "mechanism")
	case s.Mechanism == bearer && (s.TokenFile == "" || s.Username+s.Password+s.PasswordFile != ""):
		return errors.New("oauthbearer takes a token_file, and no username or password")
	case s.Mechanism != bearer && (s.Username == "" || (s.Password == "") == (s.PasswordFile == "") || s.TokenFile != ""):
		return errors.New(s.Mechanism + " takes a username, and either password or password_file")
	}
	_, err := s.secret()
	return err
}

func (s *SASL) secret() (string, error) {
	if s.Password != "" {
		return s.Password, nil
	}
	return config.SecretLine(s.PasswordFile + s.TokenFile)
}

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
	case bearer:
		return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
			token, err := s.secret()
			return oauth.Auth{Token: token}, err
		})
	}
	return nil
}
