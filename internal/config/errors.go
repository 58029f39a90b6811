package config

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// placed is an error at a line, or at a path below the place of what wraps it.
type placed struct {
	line  int
	path  []any
	label string
	err   error
}

func (p *placed) Error() string { return p.err.Error() }
func (p *placed) Unwrap() error { return p.err }

// At places err at a path of keys (strings) and list positions (ints). Paths
// nest, also through errors.Join. A nil err stays nil.
func At(err error, path ...any) error {
	if err == nil {
		return nil
	}
	return &placed{path: path, err: err}
}

func atNode(node *yaml.Node, err error) error {
	if err == nil {
		return nil
	}
	return &placed{line: node.Line, err: err}
}

// Label puts a text before each fault that At has placed in an item of a list.
func Label(err error, ofItem func(position int) string) error {
	switch e := err.(type) { //nolint:errorlint // walks the tree itself
	case interface{ Unwrap() []error }:
		var all []error
		for _, one := range e.Unwrap() {
			all = append(all, Label(one, ofItem))
		}
		return errors.Join(all...)
	case *placed:
		if len(e.path) > 0 {
			if position, isItem := e.path[0].(int); isItem {
				return &placed{path: e.path, label: ofItem(position), err: e.err}
			}
		}
	}
	return err
}

// locate prefixes each fault in err with its file and line.
func (f *files) locate(node *yaml.Node, label string, err error) error {
	switch e := err.(type) { //nolint:errorlint // walks the tree itself
	case nil:
		return nil
	case *located:
		return e
	case *yaml.LoadErrors:
		return f.locate(node, label, e.Errors[0])
	case *yaml.LoadError: // A fault in the encoding has no line.
		return fmt.Errorf("%s: not valid YAML: %s", f.place(e.Mark.Line), e.Message)
	case interface{ Unwrap() []error }:
		var all []error
		for _, one := range e.Unwrap() {
			all = append(all, f.locate(node, label, one))
		}
		return errors.Join(all...)
	case *placed:
		if e.line > 0 {
			return fmt.Errorf("%s: %w", f.place(e.line), e.err)
		}
		for _, step := range e.path {
			node = descend(node, step)
		}
		return f.locate(node, label+e.label, e.err)
	}
	if node == nil {
		return fmt.Errorf("%s: %w", f.place(0), err)
	}
	return fmt.Errorf("%s: %s%w", f.place(node.Line), label, err)
}

// located is an error that names its own file and line.
type located struct{ error }

// descend stays at node when the step is not written in the file.
func descend(node *yaml.Node, step any) *yaml.Node {
	if i, ok := step.(int); ok && node.Kind == yaml.SequenceNode && i < len(node.Content) {
		return node.Content[i]
	}
	if node.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].Value == step {
				return pair[1]
			}
		}
	}
	return &yaml.Node{Line: node.Line}
}

var falseSpace = regexp.MustCompile(`(?m)^ *\t|^[^#\n]*\x{A0}`)

// invisibleFault names the usual cause of a syntax error that an editor does not show.
func invisibleFault(text []byte) error {
	found := falseSpace.FindIndex(text)
	if found == nil {
		return nil
	}
	return atByte(text, found[0], errors.New("this line has a tab or a no-break space; use plain spaces"))
}

// explainSyntax adds to the parser's error the cause that a user would look for.
func explainSyntax(text []byte, fault *yaml.LoadError) error {
	// The parser repeats the name, which may be a password that begins with *.
	if strings.Contains(fault.Message, "unknown anchor") {
		return &placed{line: fault.Mark.Line, err: errors.New("a value that begins with * names no anchor above it; put quotes around it if it is text")}
	}
	switch fault.Message {
	case "could not find expected ':'", "found unexpected end of stream":
		// The parser gave up far below the key or the opening quote that is at fault.
		fault.Mark = fault.ContextMark
	case "did not find expected ',' or ']'", "did not find expected ',' or '}'":
		if opened := fault.ContextMark.Line; opened < fault.Mark.Line {
			fault.Message += fmt.Sprintf("; the bracket was opened on line %d", opened)
		}
	case "found unknown escape character":
		fault.Message += "; in double quotes a backslash must be doubled, and ' needs none"
	}
	return errors.Join(fault, invisibleFault(text))
}

func atByte(text []byte, at int, err error) error {
	return &placed{line: 1 + bytes.Count(text[:at], []byte("\n")), err: err}
}
