package client

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// Connection is the keys that say where the cluster is and how to log in.
type Connection struct {
	URLs []string `yaml:"urls"`
	// CloudID names a deployment of Elastic Cloud, in place of URLs.
	CloudID     string `yaml:"cloud_id"`
	Credentials `yaml:",inline"`
	Trust       `yaml:",inline"`
	AWS         *AWS `yaml:"aws"`
}

// Validate checks the keys and the files that they name, without connecting.
func (c *Connection) Validate() error {
	return errors.Join(c.validateURLs(), c.validateCredentials(), c.validateTrust())
}

// validateURLs never repeats a URL, since it may hold a password.
func (c *Connection) validateURLs() error {
	urls, err := c.addresses()
	if err != nil {
		return err
	}
	var errs []error
	for i, raw := range urls {
		u, err := url.Parse(raw)
		switch {
		case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "":
			errs = append(errs, config.At(fmt.Errorf("URL %d is not of the form http://HOST:PORT or https://HOST:PORT", i+1), "urls", i))
		case u.User != nil && c.Credentials != (Credentials{}):
			errs = append(errs, config.At(fmt.Errorf("URL %d holds a user name, and other credentials are set too; keep one", i+1), "urls", i))
		case u.Scheme == "http" && c.Trust != (Trust{}):
			errs = append(errs, config.At(fmt.Errorf("URL %d is not encrypted, though an authority to trust is set; begin it with https://", i+1), "urls", i))
		default:
			errs = append(errs, c.validateAWS(u))
		}
	}
	return errors.Join(errs...)
}

// addresses gives the URLs, or the one that the Cloud ID stands for.
func (c *Connection) addresses() ([]string, error) {
	switch {
	case c.CloudID == "" && len(c.URLs) == 0:
		return nil, errors.New("elasticsearch.urls is missing; list at least one, such as http://127.0.0.1:9200")
	case c.CloudID == "":
		return c.URLs, nil
	case len(c.URLs) > 0:
		return nil, config.At(errors.New("urls and cloud_id exclude each other; keep one"), "cloud_id")
	}
	encoded := strings.TrimSpace(c.CloudID[strings.LastIndexByte(c.CloudID, ':')+1:])
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	m := cloudID.FindStringSubmatch(string(decoded))
	if err != nil || m == nil {
		return nil, config.At(errors.New("cloud_id is not of the form NAME:BASE64; copy all of it from the deployment's page"), "cloud_id")
	}
	return []string{"https://" + m[3] + "." + m[1] + cmp.Or(m[4], m[2])}, nil
}

// cloudID is a domain, then the id of Elasticsearch, each perhaps with a port, then other products' ids.
var cloudID = regexp.MustCompile(`^([\w.-]+)(:\d+)?\$([\w-]+)(:\d+)?(?:\$|$)`)
