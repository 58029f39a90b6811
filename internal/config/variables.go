package config

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

var (
	reference   = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_][A-Za-z0-9_]*)(:-([^}\n]*))?\}`)
	placeholder = regexp.MustCompile(`\x{E000}(\d+)\x{E001}`)
)

// variables are the ${NAME:-default} references of one file. They are hidden
// from the YAML parser and expanded inside its scalars, so that a reference
// needs no quotes and a value stays text whatever it holds.
type variables [][]string

func hideVariables(text []byte) ([]byte, variables) {
	var found variables
	text = reference.ReplaceAllFunc(text, func(match []byte) []byte {
		found = append(found, reference.FindStringSubmatch(string(match)))
		return fmt.Appendf(nil, "\uE000%d\uE001", len(found)-1)
	})
	return text, found
}

// size is the number of bytes that the environment adds to the file.
func (v variables) size() (bytes int) {
	for _, found := range v {
		bytes += len(os.Getenv(found[1]))
	}
	return bytes
}

func (v variables) expand(node *yaml.Node) error { return v.expandBelow(node, "") }

// layoutPath ends the keys that lead to the pattern of an indexer's layout step.
var layoutPath = regexp.MustCompile(`/(?:steps|else)/layout(?:/pattern)?$`)

// expandBelow takes the keys that lead to node, as in /pipelines/steps.
func (v variables) expandBelow(node *yaml.Node, path string) (err error) {
	for i, child := range node.Content {
		below := path
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			below += "/" + node.Content[i-1].Value
		}
		if err := v.expandBelow(child, below); err != nil {
			return err
		}
	}
	expanded := placeholder.ReplaceAllStringFunc(node.Value, func(match string) string {
		i, _ := strconv.Atoi(placeholder.FindStringSubmatch(match)[1])
		if i >= len(v) {
			return match
		}
		written, name, hasDefault, fallback := v[i][0], v[i][1], v[i][2] != "", v[i][3]
		value, isSet := os.LookupEnv(name)
		switch {
		case name == "":
			return "${"
		case match != node.Value && layoutPath.MatchString(path):
			// A variable inside a layout belongs to the program that writes the log, and the layout reads any word in its place.
			if !plainValue.MatchString(value) {
				err = atNode(node, fmt.Errorf("${%[1]s} in a layout is the logging program's variable, but the environment sets it too; "+
					"write $${%[1]s} for the program's, or put the whole layout in one variable", name))
			}
			return unescape(written, node.Style)
		case value == "" && hasDefault:
			return fallback
		case !isSet:
			err = atNode(node, fmt.Errorf("the environment variable %[1]s is not set; set it, write ${%[1]s:-default}, or write $${%[1]s} for the text itself", name))
		}
		return value
	})
	if expanded != node.Value {
		node.Value = expanded
		node.Style = 0 // quotes around a reference do not make a number text
		node.Tag = expandedTag
	}
	return err
}

// plainValue cannot have been meant to give a layout its shape.
var plainValue = regexp.MustCompile(`^(?:\w[\w.-]*)?$`)

// unescape does for a reference what the YAML parser has done for the quoted text around it.
func unescape(text string, style yaml.Style) string {
	if style == yaml.SingleQuotedStyle {
		return strings.ReplaceAll(text, "''", "'")
	}
	if plain, err := strconv.Unquote(`"` + text + `"`); style == yaml.DoubleQuotedStyle && err == nil {
		return plain
	}
	return text
}

// expandedTag marks a scalar whose type is that of the field it fills.
const expandedTag = "!expanded"
