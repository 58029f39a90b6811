package kafkaclient

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/internal/credential"
)

const checkTokenURL = "check that kafka.sasl.oauth.token_url is the provider's token endpoint"

// tokenAnswer is what a token endpoint says, as in section 5 of RFC 6749. Go's oauth2 library
// is not used: it drops some good tokens, and reports the wrong one of two refusals.
type tokenAnswer struct {
	status      int
	AccessToken string `json:"access_token"`
	// ExpiresIn comes as a whole number, a fraction or a string.
	ExpiresIn   json.RawMessage `json:"expires_in"`
	Error       string          `json:"error"`
	Description string          `json:"error_description"`
}

// fetch is a credential.Fetch.
func (o *OAuth) fetch(ctx context.Context) (token string, expiry time.Time, err error) {
	answer, err := o.grant(ctx)
	if err != nil {
		return "", expiry, fmt.Errorf("cannot get a token from %s: %w", o.endpoint(), err)
	}
	if seconds, err := strconv.ParseFloat(strings.Trim(string(answer.ExpiresIn), `"`), 64); err == nil {
		expiry = time.Now().Add(time.Duration(min(seconds, 1e9) * float64(time.Second)))
	}
	return answer.AccessToken, expiry, nil
}

// grant sends the secret in a header, and if that fails in the form, as some providers want it.
func (o *OAuth) grant(ctx context.Context) (answer tokenAnswer, err error) {
	secret, err := secretOf(o.ClientSecret, o.ClientSecretFile)
	if err != nil {
		return answer, err
	}
	form := url.Values{"grant_type": {"client_credentials"}}
	if len(o.Scopes) > 0 {
		form.Set("scope", strings.Join(o.Scopes, " "))
	}
	for name, value := range o.Parameters {
		form.Set(name, value)
	}
	basic := base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(o.ClientID) + ":" + url.QueryEscape(secret)))
	answer, err = o.post(ctx, form, basic)
	if err == nil && !answer.granted() && !answer.refusesTheGrant() {
		form.Set("client_id", o.ClientID)
		form.Set("client_secret", secret)
		answer, err = o.post(ctx, form, "")
	}
	switch {
	case err != nil:
		return answer, explainNoAnswer(err)
	case !answer.granted():
		return answer, answer.explain(secret, basic)
	}
	return answer, nil
}

func (o *OAuth) post(ctx context.Context, form url.Values, basic string) (answer tokenAnswer, err error) {
	client, err := o.httpClient()
	if err != nil {
		return answer, err
	}
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, o.TokenURL, strings.NewReader(form.Encode())) // The URL has been validated.
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Accept", "application/json")
	if basic != "" {
		request.Header.Set("Authorization", "Basic "+basic)
	}
	response, err := client.Do(request)
	if err != nil {
		return answer, errors.Unwrap(err) // The outer error quotes the URL's query.
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	_ = json.Unmarshal(body, &answer) // Anything else is judged by its status and its lack of a token.
	answer.status = response.StatusCode
	return answer, err
}

func (a tokenAnswer) granted() bool {
	return a.status < http.StatusMultipleChoices && a.AccessToken != ""
}

// refusesTheGrant says that the provider objects to what is asked for, and not to how the client logs in.
func (a tokenAnswer) refusesTheGrant() bool {
	return slices.Contains([]string{"invalid_scope", "invalid_target", "invalid_resource", "invalid_grant", "unsupported_grant_type"}, a.Error)
}

// explain repeats only the fields of an OAuth error, since a proxy's page may quote the request.
func (a tokenAnswer) explain(secrets ...string) error {
	cause := fmt.Sprintf("HTTP %d %s", a.status, http.StatusText(a.status))
	if a.Error != "" {
		cause += ", " + credential.Quote(a.Error+" "+a.Description, secrets...)
	}
	remedy := checkTokenURL
	switch {
	case a.status >= http.StatusInternalServerError || a.status == http.StatusTooManyRequests:
		remedy = "check the provider's health"
	case a.Error == "invalid_client" || a.status == http.StatusUnauthorized:
		remedy = "check client_id and the client's secret in kafka.sasl.oauth"
	case a.Error != "":
		remedy = "check scopes and parameters in kafka.sasl.oauth, and that the provider allows this client the client credentials grant"
	case a.status < http.StatusMultipleChoices:
		cause = "the answer holds no access_token"
	case a.status < http.StatusBadRequest:
		cause += ", which is not followed, as that would pass the secret on"
	}
	return fmt.Errorf("%s; %s", cause, remedy)
}

func explainNoAnswer(err error) error {
	switch {
	case holds[x509.UnknownAuthorityError](err):
		return fmt.Errorf("%w; set kafka.sasl.oauth.ca_file to the authority that signed the provider's certificate", err)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no answer within %v; check that the provider runs, and that no firewall drops the traffic", credential.Patience)
	}
	return fmt.Errorf("%w; %s, and that this host can reach it", err, checkTokenURL)
}
