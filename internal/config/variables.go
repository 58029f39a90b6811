package config

import (
	"fmt"
	"os"
	"regexp"
	"strconv"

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

func (v variables) expand(node *yaml.Node) (err error) {
	for _, child := range node.Content {
		if err := v.expand(child); err != nil {
			return err
		}
	}
	expanded := placeholder.ReplaceAllStringFunc(node.Value, func(match string) string {
		i, _ := strconv.Atoi(placeholder.FindStringSubmatch(match)[1])
		if i >= len(v) {
			return match
		}
		name, hasDefault, fallback := v[i][1], v[i][2] != "", v[i][3]
		value, isSet := os.LookupEnv(name)
		switch {
		case name == "":
			return "${"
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

// expandedTag marks a scalar whose type is that of the field it fills.
const expandedTag = "!expanded"
