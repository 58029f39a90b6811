package storage

import (
	"cmp"
	"context"
	"crypto/md5" //nolint:gosec // S3 checks an upload by it.
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/credential/awslogin"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

const (
	// tries is how often a request is made before its caller hears of the failure.
	tries = 3
	// silence is how long a connection may carry nothing before it counts as dead. A slow one is left to go on.
	silence = 20 * time.Second
)

var bucketName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{1,61}[A-Za-z0-9]$`)

// S3 is the keys that only a bucket takes.
type S3 struct {
	Endpoint  string `yaml:"endpoint"`
	Region    string `yaml:"region"`
	PathStyle *bool  `yaml:"path_style"`
	CAFile    string `yaml:"ca_file"`
	Keys      `yaml:",inline"`
}

func (s *S3) endpoint() (*url.URL, error) {
	u, err := url.Parse(cmp.Or(s.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return nil, errors.New("the endpoint is not of the form https://HOST or http://HOST:PORT; the bucket goes in url, and the login in access_key_id and secret_access_key")
	}
	return u, nil
}

func (s *S3) validateS3() error {
	endpoint, err := s.endpoint()
	errs := []error{config.At(err, "endpoint"), s.validateKeys()}
	if s.CAFile != "" {
		_, err := config.Authorities(s.CAFile)
		if endpoint != nil && endpoint.Scheme == "http" {
			err = errors.New("the endpoint is not encrypted, though an authority to trust is set; begin it with https://")
		}
		errs = append(errs, config.At(err, "ca_file"))
	}
	return errors.Join(errs...)
}

// bucket is a Store under a prefix of a bucket.
type bucket struct {
	client       minio.Core
	login        *login
	name, prefix string
}

func openBucket(c *Config) (*bucket, error) {
	endpoint, err := c.endpoint()
	if err != nil {
		return nil, err
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.DialContext = dial
	transport.IdleConnTimeout = silence / 2
	if c.CAFile != "" {
		if transport.TLSClientConfig.RootCAs, err = config.Authorities(c.CAFile); err != nil {
			return nil, err
		}
	}
	region := cmp.Or(c.Region, awslogin.RegionFromEnvironment())
	b := &bucket{login: newLogin(c.Keys, region)}
	b.name, b.prefix = c.bucket()
	options := &minio.Options{Creds: credentials.New(b.login), Secure: secure, Transport: transport, Region: region, MaxRetries: tries}
	if c.PathStyle != nil {
		options.BucketLookup = map[bool]minio.BucketLookupType{true: minio.BucketLookupPath, false: minio.BucketLookupDNS}[*c.PathStyle]
	}
	b.client.Client, err = minio.New(endpoint.Host, options)
	return b, err
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: silence / 2}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn}, nil
}

// watchedConn fails once it has been silent in both directions.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silence)) // Read reports a closed connection.
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silence)) // Write reports a closed connection.
	return c.Conn.Write(p)
}

// Put makes one request, so that a kill leaves no parts of an upload behind.
func (b *bucket) Put(ctx context.Context, key string, content *io.SectionReader) error {
	sum := md5.New() //nolint:gosec // See the import.
	if _, err := io.Copy(sum, io.NewSectionReader(content, 0, content.Size())); err != nil {
		return err
	}
	_, err := b.client.PutObject(ctx, b.name, b.prefix+key, io.NewSectionReader(content, 0, content.Size()), content.Size(),
		base64.StdEncoding.EncodeToString(sum.Sum(nil)), "", minio.PutObjectOptions{ContentType: "application/zstd", DisableContentSha256: true})
	return b.explain(err, "s3:PutObject")
}

func (b *bucket) Get(ctx context.Context, key string, at int64, content []byte) error {
	size := int64(len(content))
	var options minio.GetObjectOptions
	if err := options.SetRange(at, at+size-1); err != nil {
		return err
	}
	// The client repeats a request that fails, but not one whose answer breaks off.
	for attempt := range outage.Attempts(ctx) {
		body, info, _, err := b.client.GetObject(ctx, b.name, b.prefix+key, options)
		if code := minio.ToErrorResponse(err).Code; code == minio.NoSuchKey || code == minio.InvalidRange {
			return ErrGone
		} else if err != nil {
			return b.explain(err, "s3:GetObject")
		}
		_, err = io.ReadFull(body, content)
		_ = body.Close()
		if 0 <= info.Size && info.Size < size {
			return ErrGone
		}
		if err == nil || attempt+1 == tries {
			return b.explain(err, "s3:GetObject")
		}
	}
	return context.Cause(ctx)
}

func (b *bucket) List(ctx context.Context, folder string, visit func(string, int64)) error {
	return b.list(ctx, minio.ListObjectsOptions{Prefix: b.prefix + folder, Recursive: true}, visit)
}

func (b *bucket) Folders(ctx context.Context) (names []string, err error) {
	err = b.list(ctx, minio.ListObjectsOptions{Prefix: b.prefix}, func(key string, _ int64) {
		if name, isFolder := strings.CutSuffix(key, "/"); isFolder {
			names = append(names, name)
		}
	})
	return names, err
}

func (b *bucket) list(ctx context.Context, options minio.ListObjectsOptions, visit func(string, int64)) error {
	for found := range b.client.ListObjectsIter(ctx, b.name, options) {
		if found.Err != nil {
			return b.explain(found.Err, "s3:ListBucket")
		}
		visit(strings.TrimPrefix(found.Key, b.prefix), found.Size)
	}
	return context.Cause(ctx) // The client cuts the list short with no error when ctx ends.
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	return b.explain(b.client.RemoveObject(ctx, b.name, b.prefix+key, minio.RemoveObjectOptions{}), "s3:DeleteObject")
}
