package kafkaclient

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// OAuth gets tokens by the client credentials grant. Its files are read for each token.
type OAuth struct {
	TokenURL         string   `yaml:"token_url"`
	ClientID         string   `yaml:"client_id"`
	ClientSecret     string   `yaml:"client_secret"`
	ClientSecretFile string   `yaml:"client_secret_file"`
	Scopes           []string `yaml:"scopes"`
	// Parameters are further fields of the request, such as an audience.
	Parameters map[string]string `yaml:"parameters"`
	CAFile     string            `yaml:"ca_file"`
}

// validate never repeats the URL, since it may hold a secret.
func (o *OAuth) validate() error {
	u, err := url.Parse(o.TokenURL)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil:
		return config.At(errors.New("token_url must be of the form https://HOST/PATH; it is the token_endpoint in the provider's /.well-known/openid-configuration"), "token_url")
	case o.ClientID == "" || (o.ClientSecret == "") == (o.ClientSecretFile == ""):
		return errors.New("oauth takes a client_id, and either client_secret or client_secret_file")
	case u.Scheme == "http" && o.CAFile != "":
		return config.At(errors.New("token_url is not encrypted, though an authority to trust is set; begin it with https://"), "token_url")
	}
	for _, name := range []string{"grant_type", "scope", "client_id", "client_secret"} {
		if _, given := o.Parameters[name]; given {
			return config.At(fmt.Errorf("%s is not for parameters; the grant is client_credentials, and scopes, client_id and client_secret are keys of their own", name), "parameters")
		}
	}
	_, secretErr := secretOf(o.ClientSecret, o.ClientSecretFile)
	_, trustErr := o.httpClient()
	return errors.Join(config.At(secretErr, "client_secret_file"), config.At(trustErr, "ca_file"))
}

// endpoint is the URL as messages show it.
func (o *OAuth) endpoint() string {
	u, _ := url.Parse(o.TokenURL) // It has been validated.
	return u.Scheme + "://" + u.Host + u.EscapedPath()
}

// httpClient keeps no connection, since tokens are fetched rarely. It follows no redirect, which would pass the secret on.
func (o *OAuth) httpClient() (client *http.Client, err error) {
	trust := &tls.Config{}
	if o.CAFile != "" {
		trust.RootCAs, err = config.Authorities(o.CAFile)
	}
	return &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, err
}
