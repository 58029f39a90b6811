// Package config loads a YAML file into a struct, strictly, and reports each fault with its
// file and line. It also reads the secrets that a config names, and gives a config's JSON Schema.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Validator is a config that checks itself once decoded. Errors wrapped by At
// are reported at their line.
type Validator interface{ Validate() error }

// Load decodes the file over the defaults that into already holds, and validates it.
func Load(path string, into Validator) error {
	raw, err := ReadFile(path)
	if err != nil {
		return fmt.Errorf("cannot read the config: %w", err)
	}
	return Parse(path, raw, into)
}

// Parse is Load for text already read; name stands for the file in errors.
func Parse(name string, raw []byte, into Validator) error {
	root, err := parse(raw)
	if err == nil {
		err = decode(root, into)
	} else if fault, ok := errors.AsType[*yaml.LoadError](err); ok {
		err = explainSyntax(raw, fault)
	}
	if err == nil {
		err = into.Validate()
	}
	return firstFaults(locate(name, root, err))
}

func parse(raw []byte) (*yaml.Node, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, err
	}
	if err := checkSeparators(text); err != nil {
		return nil, err
	}
	text, variables := hideVariables(text)
	// This decoder has no plugin that lets an alias read a file or the environment.
	decoder := yaml.NewDecoder(bytes.NewReader(padPunctuation(text)))
	var document, second yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return &yaml.Node{Kind: yaml.MappingNode, Line: 1}, nil
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&second); err == nil && second.Content[0].Tag != "!!null" {
		return nil, atNode(&second, errors.New("a second YAML document would be ignored; remove the --- line and merge the two"))
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	root := document.Content[0]
	unpadPunctuation(root)
	if variables.size() > maxBytes {
		return root, fmt.Errorf("its environment variables hold more than %v in all; shorten them", Size(maxBytes))
	}
	if err := variables.expand(root); err != nil {
		return root, err
	}
	_, err = extents{}.measure(root)
	return root, err
}
