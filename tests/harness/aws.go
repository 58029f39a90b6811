package harness

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-logs/tailrace/tests/servers"
)

const (
	awsRegion = "eu-west-1"
	// AWSSecret begins each secret key and session token that an AWSRig issues.
	AWSSecret     = "aws-s3cret"
	awsTimeLayout = "20060102T150405Z"
)

// AWSRig is a rig on stand-ins for Amazon MSK, OpenSearch Service and a container's credentials.
// They check each signature with Amazon's own signer, which the programs do not use.
type AWSRig struct {
	*Rig
	// Env gives a program the container's credentials, and no others.
	Env []string
	// KafkaLogin is the config for MSK.
	KafkaLogin string
	// Away makes the source of credentials fail, and Forge makes it give wrong secret keys.
	Away, Forge atomic.Bool
	// Refusals counts the signatures that were wrong.
	Refusals atomic.Int32

	keys sync.Map // from access key to aws.Credentials
}

// NewAWS makes one whose credentials and Kafka sessions say that they last for the lifetime. Its engine is the default one.
func NewAWS(t T, lifetime time.Duration) *AWSRig {
	t.Helper()
	r, authority := new(AWSRig), servers.NewAuthority()
	certificate, key := authority.Issue("broker", time.Hour)
	pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	Must(t, err)
	standIns := defaultServers(t, false)
	standIns.startLinkedKafka(t, tls.NewListener(Listen(t), &tls.Config{Certificates: []tls.Certificate{pair}}))
	r.Rig = On(t, standIns)
	r.KafkaLogin = fmt.Sprintf("kafka: {tls: {ca_file: %q}, sasl: {mechanism: aws-msk-iam}}", r.Append("ca.pem", authority.PEM))
	r.serveCredentials(lifetime)
	r.guardKafka(lifetime)
	r.guardEngine()
	return r
}

// RevokeKeys makes all credentials that were issued so far worthless.
func (r *AWSRig) RevokeKeys() { r.keys.Clear() }

func (r *AWSRig) serveCredentials(lifetime time.Duration) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if r.Away.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		keys := aws.Credentials{AccessKeyID: rand.Text(), SecretAccessKey: AWSSecret + rand.Text(), SessionToken: AWSSecret + "/+=" + rand.Text()}
		r.keys.Store(keys.AccessKeyID, keys)
		if r.Forge.Load() {
			keys.SecretAccessKey += "wrong"
		}
		fmt.Fprintf(w, `{"AccessKeyId": %q, "SecretAccessKey": %q, "Token": %q, "Expiration": %q}`,
			keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, time.Now().Add(lifetime).Format(time.RFC3339Nano))
	}))
	r.T.Cleanup(server.Close)
	r.Env = []string{"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + server.URL, "AWS_REGION=" + awsRegion, "HOME=" + r.Dir}
}

// signedBy finds the keys that a signature names, and its time.
func (r *AWSRig) signedBy(scope, date string) (aws.Credentials, time.Time, error) {
	id, _, _ := strings.Cut(scope, "/")
	keys, known := r.keys.Load(id)
	if !known {
		return aws.Credentials{}, time.Time{}, errors.New("the security token is invalid")
	}
	at, err := time.Parse(awsTimeLayout, date)
	if err != nil || time.Since(at).Abs() > 5*time.Minute {
		return aws.Credentials{}, at, errors.New("the signature has expired")
	}
	return keys.(aws.Credentials), at, nil
}

func (r *AWSRig) guardKafka(lifetime time.Duration) {
	r.FakeKafka.ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.FakeKafka.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLHandshakeResponse)
		if request.(*kmsg.SASLHandshakeRequest).Mechanism != "AWS_MSK_IAM" {
			response.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		}
		return response, nil, true
	})
	r.FakeKafka.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.FakeKafka.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		response.SASLAuthBytes = []byte(`{"version": "2020_10_22"}`)
		response.SessionLifetimeMillis = lifetime.Milliseconds()
		if err := r.checkLogin(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes); err != nil {
			r.Refusals.Add(1)
			response.ErrorCode = kerr.SaslAuthenticationFailed.Code
			response.ErrorMessage = new(err.Error())
		}
		return response, nil, true
	})
}

// checkLogin takes a login to MSK, which is a presigned URL's parameters as JSON.
func (r *AWSRig) checkLogin(payload []byte) error {
	var login map[string]string
	if err := json.Unmarshal(payload, &login); err != nil {
		return err
	}
	keys, at, err := r.signedBy(login["x-amz-credential"], login["x-amz-date"])
	if err != nil {
		return err
	}
	query := url.Values{"Action": {"kafka-cluster:Connect"}, "X-Amz-Expires": {login["x-amz-expires"]}}
	request := &http.Request{Method: http.MethodGet, URL: &url.URL{Scheme: "https", Host: "127.0.0.1", Path: "/", RawQuery: query.Encode()}, Header: http.Header{}}
	signed, _, err := v4.NewSigner().PresignHTTP(request.Context(), keys, request, fmt.Sprintf("%x", sha256.Sum256(nil)), "kafka-cluster", awsRegion, at)
	if err != nil {
		return err
	}
	right, err := url.Parse(signed)
	if err != nil {
		return err
	}
	for name, values := range right.Query() {
		if login[strings.ToLower(name)] != values[0] {
			return fmt.Errorf("%s is wrong", name)
		}
	}
	return nil
}

func (r *AWSRig) guardEngine() {
	r.InterceptEngine(func(w http.ResponseWriter, request *http.Request, body []byte, forward func()) {
		if err := r.checkRequest(request, body); err != nil {
			r.Refusals.Add(1)
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprintf(w, `{"Message": %q}`, err.Error())
			return
		}
		request.Header.Del("Authorization")
		r.AsAdmin(request)
		forward()
	})
}

var awsAuthorization = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=(\S+), SignedHeaders=(\S+), `)

// checkRequest signs what has arrived once more.
func (r *AWSRig) checkRequest(request *http.Request, body []byte) error {
	authorization := request.Header.Get("Authorization")
	match := awsAuthorization.FindStringSubmatch(authorization)
	if match == nil {
		return errors.New("User: anonymous is not authorized to perform: es:ESHttpGet") //nolint:staticcheck // Amazon's words
	}
	keys, at, err := r.signedBy(match[1], request.Header.Get("X-Amz-Date"))
	if err != nil {
		return err
	}
	again := &http.Request{Method: request.Method, Host: request.Host, URL: new(*request.URL), Header: http.Header{}}
	for name := range strings.SplitSeq(match[2], ";") {
		again.Header.Set(name, request.Header.Get(name))
	}
	if err := v4.NewSigner().SignHTTP(request.Context(), keys, again, fmt.Sprintf("%x", sha256.Sum256(body)), "es", awsRegion, at); err != nil {
		return err
	}
	if again.Header.Get("Authorization") != authorization {
		return fmt.Errorf("the signature does not match for %s, x-amz-security-token:%s", request.RequestURI, keys.SessionToken)
	}
	return nil
}
