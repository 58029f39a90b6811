package kafkaclient

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/credential"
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

// fetch is a credential.Fetch.
func (o *OAuth) fetch(ctx context.Context) (string, time.Time, error) {
	token, err := o.request(ctx)
	if err != nil {
		return "", time.Time{}, fmt.Errorf("cannot get a token from %s: %w", o.endpoint(), err)
	}
	return token.AccessToken, token.Expiry, nil
}

// request sends the secret in a header, and if that fails in the form, as some providers want it.
func (o *OAuth) request(ctx context.Context) (*oauth2.Token, error) {
	secret, err := secretOf(o.ClientSecret, o.ClientSecretFile)
	if err != nil {
		return nil, err
	}
	client, err := o.httpClient()
	if err != nil {
		return nil, err
	}
	grant := clientcredentials.Config{TokenURL: o.TokenURL, ClientID: o.ClientID, ClientSecret: secret, Scopes: o.Scopes, EndpointParams: url.Values{}}
	for name, value := range o.Parameters {
		grant.EndpointParams.Set(name, value)
	}
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if err != nil {
		header := base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(o.ClientID) + ":" + url.QueryEscape(secret)))
		return nil, explainTokenFailure(err, secret, header)
	}
	return token, nil
}

const checkTokenURL = "check that kafka.sasl.oauth.token_url is the provider's token endpoint"

func explainTokenFailure(err error, secrets ...string) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return explainTokenRefusal(refusal, secrets)
	}
	failed, ok := errors.AsType[*url.Error](err)
	switch {
	case !ok: // The library's words may quote the answer.
		return errors.New("the answer holds no access_token; " + checkTokenURL)
	case holds[x509.UnknownAuthorityError](err):
		return fmt.Errorf("%w; set kafka.sasl.oauth.ca_file to the authority that signed the provider's certificate", failed.Err)
	case failed.Timeout():
		return fmt.Errorf("no answer within %v; check that the provider runs, and that no firewall drops the traffic", credential.Patience)
	}
	return fmt.Errorf("%w; %s, and that this host can reach it", failed.Err, checkTokenURL)
}

// explainTokenRefusal repeats only the fields of an OAuth error, since a proxy's page may quote the request.
func explainTokenRefusal(refusal *oauth2.RetrieveError, secrets []string) error {
	status := refusal.Response.StatusCode
	cause := fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))
	if refusal.ErrorCode != "" {
		cause += ", " + credential.Quote(refusal.ErrorCode+" "+refusal.ErrorDescription, secrets...)
	}
	remedy := checkTokenURL
	switch {
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
		remedy = "check the provider's health"
	case refusal.ErrorCode == "invalid_client" || status == http.StatusUnauthorized:
		remedy = "check client_id and the client's secret in kafka.sasl.oauth"
	case refusal.ErrorCode != "":
		remedy = "check scopes and parameters in kafka.sasl.oauth, and that the provider allows this client the client credentials grant"
	}
	return fmt.Errorf("%s; %s", cause, remedy)
}
