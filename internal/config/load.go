// Package config loads a YAML file into a struct, strictly, and reports each fault with its
// file and line. It also reads the secrets that a config names, and gives a config's JSON Schema.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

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

// Parse is Load for text already read; name stands for the file in errors, and includes start from its folder.
func Parse(name string, raw []byte, into Validator) error {
	var f files
	root, err := f.parse(name, raw)
	if err != nil {
		return firstFaults(err)
	}
	if includer, ok := into.(Includer); ok {
		err = f.include(root, includer.Inclusion())
	}
	if err == nil {
		err = decode(root, into)
	}
	if err == nil {
		err = into.Validate()
	}
	return firstFaults(f.locate(root, "", err))
}

// files are those that make one config. Their lines are numbered
// on from one file to the next, so that a node's line also tells its file.
type files struct {
	names  []string
	starts []int // how many lines come before each
	lines  int
	// These count towards the limits, which hold for all the files together.
	bytes, separators int
	extent            extent
}

// place gives the file and its own line, unless the line is 0.
func (f *files) place(line int) string {
	if line == 0 {
		return f.names[0]
	}
	after, _ := slices.BinarySearch(f.starts, line)
	return fmt.Sprintf("%s:%d", f.names[after-1], line-f.starts[after-1])
}

// parse gives errors that name their place.
func (f *files) parse(name string, raw []byte) (*yaml.Node, error) {
	root, err := f.parseText(raw)
	if fault, ok := errors.AsType[*yaml.LoadError](err); ok {
		err = explainSyntax(raw, fault)
	}
	if err != nil {
		alone := files{names: []string{name}, starts: []int{0}}
		return nil, &located{alone.locate(root, "", err)}
	}
	f.names, f.starts = append(f.names, name), append(f.starts, f.lines)
	f.renumber(root, f.lines)
	return root, nil
}

func (f *files) renumber(node *yaml.Node, before int) {
	node.Line = max(node.Line, 1) + before
	f.lines = max(f.lines, node.Line)
	for _, child := range node.Content {
		f.renumber(child, before)
	}
}

func (f *files) parseText(raw []byte) (*yaml.Node, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, err
	}
	if err := f.count(text); err != nil {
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
	whole, err := extents{}.measure(root)
	if err != nil {
		return root, err
	}
	return root, f.add(whole)
}
