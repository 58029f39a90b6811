// Package awslogin finds AWS credentials where Amazon's own tools do, for MSK, OpenSearch Service and S3.
//
// It uses the S3 client's providers, since Amazon's SDK is too large for the agent's memory budget. It does not use their
// chain, which would hide why a source has failed and go on to the next, or to sending requests unsigned.
package awslogin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/credential"
)

// Login gives the credentials of one source.
type Login struct {
	*credential.Cache[credentials.Value]
	// Source is what messages call it.
	Source string
}

// source is a place that credentials come from.
type source struct {
	name     string
	retrieve func(*credentials.CredContext) (credentials.Value, error)
}

// New takes the first source that is set up, and asks no other. The region, which may be empty, chooses the STS endpoint.
func New(region string) *Login {
	chosen := choose(cmp.Or(region, RegionFromEnvironment()))
	return &Login{Source: chosen.name, Cache: credential.NewCache(chosen.fetch)}
}

func choose(region string) source {
	set := func(name string) bool { return os.Getenv(name) != "" }
	switch {
	case set("AWS_ACCESS_KEY_ID") || set("AWS_SECRET_ACCESS_KEY"):
		return environment()
	case set("AWS_WEB_IDENTITY_TOKEN_FILE"):
		return webIdentity(region, nil)
	case set("AWS_SHARED_CREDENTIALS_FILE") || profileIsSetUp():
		return sharedFiles(region)
	case set("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") || set("AWS_CONTAINER_CREDENTIALS_FULL_URI"):
		return container()
	}
	return instance()
}

func (s source) fetch(ctx context.Context) (credentials.Value, time.Time, error) {
	value, err := s.retrieve(&credentials.CredContext{Context: ctx, Client: http.DefaultClient})
	if err == nil && (value.AccessKeyID == "" || value.SecretAccessKey == "") {
		err = errors.New("there is no key with a secret")
	}
	if err != nil {
		err = fmt.Errorf("cannot get credentials from %s: %w", s.name, err)
	}
	return value, value.Expiration, err
}

func environment() source {
	return source{"AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", new(credentials.EnvAWS).RetrieveWithCredContext}
}

// webIdentity takes from the profile what the environment does not say.
func webIdentity(region string, p profile) source {
	provider := &credentials.IAM{Endpoint: stsEndpoint(region)}
	provider.EKSIdentity.TokenFile = p["web_identity_token_file"]
	provider.EKSIdentity.RoleARN = p["role_arn"]
	provider.EKSIdentity.RoleSessionName = p.sessionName()
	return source{"the web identity", func(cc *credentials.CredContext) (credentials.Value, error) {
		value, err := provider.RetrieveWithCredContext(cc)
		if err != nil {
			token, _ := config.SecretLine(cmp.Or(os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"), p["web_identity_token_file"]))
			err = fmt.Errorf("%s; check AWS_WEB_IDENTITY_TOKEN_FILE, AWS_ROLE_ARN and the role's trust policy, and that this host reaches %s",
				credential.Quote(err.Error(), token), provider.Endpoint)
		}
		return value, err
	}}
}

// onLink is a client for the metadata services, which are on the host's own link, where no proxy reaches.
func onLink() *http.Client { return &http.Client{Transport: &http.Transport{DisableKeepAlives: true}} }

// container serves ECS, and EKS with Pod Identity.
func container() source {
	return source{"the container's role", (&credentials.IAM{Client: onLink()}).RetrieveWithCredContext}
}

func instance() source {
	if strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		return source{"the environment or " + sharedFilesName, func(*credentials.CredContext) (credentials.Value, error) {
			return credentials.Value{}, errors.New("they name none, and AWS_EC2_METADATA_DISABLED rules out the instance's role; set AWS_PROFILE or AWS_ACCESS_KEY_ID")
		}}
	}
	return instanceAt(os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"))
}

// instanceAt takes "" for EC2's own address.
func instanceAt(endpoint string) source {
	provider := &credentials.IAM{Endpoint: strings.TrimRight(endpoint, "/"), Client: onLink()}
	return source{"the instance's role", func(cc *credentials.CredContext) (credentials.Value, error) {
		value, err := provider.RetrieveWithCredContext(cc)
		if err != nil {
			err = fmt.Errorf("%w; attach a role to this EC2 instance, or set AWS_PROFILE or AWS_ACCESS_KEY_ID", err)
		}
		return value, err
	}}
}

func stsEndpoint(region string) string {
	host := "sts." + region + ".amazonaws.com"
	switch {
	case region == "":
		host = "sts.amazonaws.com"
	case strings.HasPrefix(region, "cn-"):
		host += ".cn"
	}
	return cmp.Or(os.Getenv("AWS_ENDPOINT_URL_STS"), os.Getenv("AWS_ENDPOINT_URL"), "https://"+host)
}

// RegionFromEnvironment gives "" if no variable names one.
func RegionFromEnvironment() string {
	return cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
}

// Region gives the region in one of Amazon's host names, or else the environment's.
func Region(host string) string {
	// It is compiled here, so that a program which has no use for it does not hold it.
	inHost := regexp.MustCompile(`\.([a-z]+(?:-[a-z]+)+-\d+)\.(?:[a-z]+\.)?(?:(?:amazonaws|amazonwebservices)\.(?:com|com\.cn|eu)|(?:on|api)\.aws)\.?$`)
	if match := inHost.FindStringSubmatch(strings.ToLower(host)); match != nil {
		return match[1]
	}
	return RegionFromEnvironment()
}
