// Package storage keeps the archive's objects, in a bucket of an S3-compatible service or in a folder.
package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// Store is a place for objects. Keys have slashes between their parts. Its errors name their remedy, and no secret.
type Store interface {
	// Put returns once the object is durable. No reader sees a part of it.
	Put(ctx context.Context, key string, content *io.SectionReader) error
	// Get fills content with an object's bytes from an offset, or gives ErrGone.
	Get(ctx context.Context, key string, at int64, content []byte) error
	// List visits all the objects under a folder, whose name ends in a slash.
	List(ctx context.Context, folder string, visit func(key string, size int64)) error
	// Folders gives the names of the topmost folders.
	Folders(ctx context.Context) ([]string, error)
	// Delete does not mind if the object is gone already.
	Delete(ctx context.Context, key string) error
}

// ErrGone says that an object does not exist, or is shorter than it was.
var ErrGone = errors.New("gone or cut short")

// Config is the keys that say where the archive is, and how to log in.
type Config struct {
	URL string `yaml:"url"`
	S3  `yaml:",inline"`
}

// Folder gives the folder of an archive that is in one.
func (c *Config) Folder() (string, bool) {
	dir, ok := strings.CutPrefix(c.URL, "file://")
	return filepath.Clean(dir), ok
}

// bucket gives the bucket, and the prefix with a slash at its end unless it is empty. Nothing in them is an escape.
func (c *Config) bucket() (bucket, prefix string) {
	bucket, prefix, _ = strings.Cut(strings.TrimPrefix(c.URL, "s3://"), "/")
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		prefix += "/"
	}
	return bucket, prefix
}

// String names the place. A valid config's URL holds no secret.
func (c *Config) String() string {
	if dir, ok := c.Folder(); ok {
		return "file://" + dir
	}
	bucket, prefix := c.bucket()
	return strings.TrimSuffix("s3://"+bucket+"/"+prefix, "/")
}

// Validate checks the keys and the files that they name, without connecting. It never repeats a URL, since one may hold a password.
func (c *Config) Validate() error {
	dir, inFolder := c.Folder()
	switch {
	case c.URL == "":
		return errors.New("archive.url is missing; write s3://BUCKET/PREFIX or file:///DIR")
	case inFolder && !filepath.IsAbs(dir):
		return config.At(errors.New("a folder needs its whole path, and so three slashes, as in file:///var/lib/tailrace-archive"), "url")
	case inFolder && c.S3 != S3{}:
		return config.At(errors.New("the archive is in a folder, but keys for S3 are set; remove them, or write s3://BUCKET/PREFIX"), "url")
	case inFolder:
		return nil
	case !strings.HasPrefix(c.URL, "s3://"):
		return config.At(errors.New("write s3://BUCKET/PREFIX or file:///DIR; the address of a service other than Amazon's goes in endpoint"), "url")
	}
	return errors.Join(config.At(c.validateBucket(), "url"), c.validateS3())
}

func (c *Config) validateBucket() error {
	// The longest key under the prefix must still fit S3's 1,024 bytes.
	const longestPrefix = 512
	bucket, prefix := c.bucket()
	parts := strings.Split(prefix, "/")
	switch {
	case !bucketName.MatchString(bucket) || strings.Contains(prefix, "?"):
		return errors.New("write only s3://BUCKET/PREFIX, with 3 to 63 letters, digits, dots and dashes for BUCKET; the endpoint, region and login have keys of their own")
	case slices.Contains(parts, ".") || slices.Contains(parts, "..") || strings.Contains(prefix, "//"):
		return errors.New("services differ on what //, . and .. mean in a prefix; write it without them")
	case len(prefix) > longestPrefix:
		return fmt.Errorf("the prefix is longer than the limit of %d bytes; shorten it", longestPrefix)
	}
	return nil
}

// Open checks the config, and does not touch the storage yet.
func Open(c Config) (Store, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	if dir, ok := c.Folder(); ok {
		return folder(dir), nil
	}
	return openBucket(&c)
}
