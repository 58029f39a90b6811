package storage

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/minio/minio-go/v7"

	"github.com/tailrace-logs/tailrace/internal/cli"
)

// explain gives the cause of a failed request, with its remedy. permission is the one that the request takes.
func (b *bucket) explain(err error, permission string) error {
	if err == nil {
		return nil
	}
	if failed, ok := errors.AsType[*loginError](err); ok {
		return failed
	}
	remedy := b.remedy(err, permission)
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // The URL is long, and says nothing new.
	}
	cause := err.Error()
	if answer := minio.ToErrorResponse(err); answer.Code != "" {
		cause = answer.Code + ": " + cause
	}
	// A proxy's error page may repeat the request's headers.
	return fmt.Errorf("%.300s; %s", cli.Printable(b.login.hideSecrets(cause)), remedy)
}

func (b *bucket) remedy(err error, permission string) string {
	answer := minio.ToErrorResponse(err)
	switch answer.Code {
	case "NoSuchBucket":
		return "create the bucket " + b.name + ", or correct archive.url"
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken":
		return "check the credentials from " + b.login.source
	case "RequestTimeTooSkewed":
		return "set this host's clock"
	case "AuthorizationHeaderMalformed", "PermanentRedirect", "InvalidRegion":
		return "set archive.region to the bucket's"
	case "InvalidObjectState":
		return "restore the object from its cold storage class"
	}
	network, isNetwork := errors.AsType[net.Error](err)
	switch {
	case answer.StatusCode == http.StatusForbidden:
		return fmt.Sprintf("check the credentials from %s, and allow them %s on %s/%s*", b.login.source, permission, b.name, b.prefix)
	case answer.StatusCode >= http.StatusInternalServerError, answer.StatusCode == http.StatusTooManyRequests:
		return "check the service's health, load and free space"
	case holds[x509.UnknownAuthorityError](err):
		return "set archive.ca_file to the authority that signed the service's certificate"
	case holds[*tls.CertificateVerificationError](err):
		return "check the service's certificate against archive.endpoint, and this host's clock"
	case holds[tls.RecordHeaderError](err), errors.Is(err, http.ErrSchemeMismatch):
		return "the service does not speak TLS, so begin archive.endpoint with http://"
	case isNetwork && network.Timeout():
		return "check that " + b.client.EndpointURL().String() + " answers, and that no firewall drops the traffic"
	}
	return "check that an S3 service runs at " + b.client.EndpointURL().String() + ", and that this host can reach it"
}

func holds[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
