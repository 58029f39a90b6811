package settings

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// Kubernetes has a source's files shipped with the metadata of the pods that write them.
type Kubernetes struct {
	Enabled *bool `yaml:"enabled"`
	// Annotations are the names of those to ship, in which * stands for any text.
	Annotations []string `yaml:"annotations"`
	APIServer   `yaml:",inline"`
}

// APIServer says where to ask for a node's pods. An agent in a pod needs none of it.
type APIServer struct {
	Server    string `yaml:"server"`
	TokenFile string `yaml:"token_file"`
	CAFile    string `yaml:"ca_file"`
	Node      string `yaml:"node"`
}

// Shorthand implements config.Shorthand.
func (*Kubernetes) Shorthand() string { return "enabled" }

// On is false for a source with no kubernetes key, and for kubernetes: false.
func (k *Kubernetes) On() bool { return k != nil && (k.Enabled == nil || *k.Enabled) }

var (
	annotationName = regexp.MustCompile(`^[\w.*/-]+$`)
	nodeName       = regexp.MustCompile(`^[A-Za-z0-9.-]*$`)
)

// validate reads no file and no variable, so that a config can be checked outside the cluster.
func (k *Kubernetes) validate() error {
	var errs []error
	for i, name := range k.Annotations {
		if !annotationName.MatchString(name) {
			errs = append(errs, config.At(fmt.Errorf("%q is not an annotation's name; write a list, as in [team, 'example.com/*']", name), "annotations", i))
		}
	}
	if !nodeName.MatchString(k.Node) {
		errs = append(errs, config.At(fmt.Errorf("%q is not a node's name; write it as kubectl get nodes shows it", k.Node), "node"))
	}
	return errors.Join(append(errs, config.At(validateServer(k.Server), "server"))...)
}

// validateServer does not repeat the URL, which may hold a password.
func validateServer(server string) error {
	u, err := url.Parse(server)
	switch {
	case server == "":
		return nil
	case err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "":
		return errors.New("server is not the URL of an API server; write it as in https://kubernetes.example.com:6443")
	case u.User != nil:
		return errors.New("the API server takes no user or password in its URL; name a token_file")
	}
	return nil
}
