package client

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/minio/minio-go/v7/pkg/signer"

	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/credential"
	"github.com/tailrace-logs/tailrace/internal/credential/awslogin"
)

// AWS signs requests for Amazon OpenSearch Service. It is on when it is true or names anything.
type AWS struct {
	Enabled *bool `yaml:"enabled"`
	// Region is needed only where neither the URL nor the environment tells it.
	Region string `yaml:"region"`
}

// Shorthand allows aws: true.
func (*AWS) Shorthand() string { return "enabled" }

func (a *AWS) on() bool { return a != nil && (a.Enabled == nil || *a.Enabled) }

func (a *AWS) region(u *url.URL) string { return cmp.Or(a.Region, awslogin.Region(u.Hostname())) }

var (
	regionName           = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)
	openSearchServerless = regexp.MustCompile(`(?i)\.aoss(-fips)?\.([\w-]+\.)?(amazonaws\.com|on\.aws)\.?$`)
)

// validateAWS checks one of the URLs.
func (c *Connection) validateAWS(u *url.URL) error {
	switch {
	case openSearchServerless.MatchString(u.Hostname()):
		return config.At(errors.New("OpenSearch Serverless is not supported, since it lacks APIs that the indexer needs, such as refresh and scroll; use an OpenSearch Service domain"), "urls")
	case !c.AWS.on():
		return nil
	case u.User != nil || c.Credentials != (Credentials{}):
		return config.At(errors.New("aws signs each request, so it takes no username, password or API key; keep one way to log in"), "aws")
	case !regionName.MatchString(c.AWS.region(u)):
		return config.At(errors.New("the AWS region is unknown or misspelt; set it as in aws: {region: eu-west-1}"), "aws")
	}
	return nil
}

// signingTransport adds a Signature Version 4 to each request, over the very bytes that are sent.
// A retry is a new request, and so has a new signature.
type signingTransport struct {
	next   http.RoundTripper
	login  *awslogin.Login
	region string
}

func (s *signingTransport) RoundTrip(original *http.Request) (*http.Response, error) {
	request := original.Clone(original.Context())
	keys, err := s.login.Get(request.Context())
	if err != nil {
		return nil, err
	}
	digest, err := hashBody(request)
	if err != nil {
		return nil, err
	}
	request.Header.Set("X-Amz-Content-Sha256", digest)
	request.Host = request.URL.Host
	if request.URL.Scheme == "https" {
		request.Host = strings.TrimSuffix(request.Host, ":443")
	}
	// Every service but S3 escapes the path once more as it was sent, and the signer escapes only once.
	signed := *request
	signed.URL = &url.URL{Host: request.Host, Path: cmp.Or(request.URL.EscapedPath(), "/"), RawQuery: request.URL.RawQuery}
	request.Header = signer.SignV4WithServiceType(signed, keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, s.region, "es").Header
	request.URL.RawQuery = signed.URL.RawQuery // The signer has put it in canonical form.

	response, err := s.next.RoundTrip(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	return s.judgeRefusal(response, keys.SecretAccessKey, keys.SessionToken)
}

// judgeRefusal passes on the engine's own refusals, without the secrets. Those of Amazon's gateway become a *Failure.
func (s *signingTransport) judgeRefusal(response *http.Response, secrets ...string) (*http.Response, error) {
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	words, byGateway := gatewayMessage(body)
	if response.StatusCode != http.StatusUnauthorized && (response.StatusCode != http.StatusForbidden || !byGateway) {
		response.Body = io.NopCloser(strings.NewReader(credential.Hide(string(body), secrets...)))
		return response, nil
	}
	s.login.Refused()
	remedy := fmt.Sprintf("check this host's clock, the region %s and the credentials from %s, and allow them es:ESHttp* on the domain", s.region, s.login.Source)
	// The gateway's account of a wrong signature repeats the session token.
	return nil, &Failure{Class: Unreachable, Reason: "AWS refused the request: " + credential.Quote(cmp.Or(words, response.Status), secrets...), Remedy: remedy}
}

// gatewayMessage reads the error with which Amazon answers in the engine's place.
func gatewayMessage(body []byte) (words string, found bool) {
	var reply struct{ Message string }
	err := json.Unmarshal(body, &reply)
	return reply.Message, err == nil && reply.Message != ""
}

// hashBody leaves the request with a body that is still to be read. It does not copy a Body.
func hashBody(request *http.Request) (string, error) {
	hash := sha256.New()
	switch body := request.Body.(type) {
	case nil:
	case *Body:
		body.copyTo(hash)
	default:
		defer body.Close()
		content, err := io.ReadAll(io.TeeReader(body, hash))
		if err != nil {
			return "", err
		}
		request.ContentLength = int64(len(content))
		request.Body = http.NoBody
		if len(content) > 0 {
			request.Body = io.NopCloser(bytes.NewReader(content))
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
