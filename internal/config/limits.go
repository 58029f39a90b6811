package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v4"
)

const (
	// maxBytes bounds a file, and also its text once aliases and variables are written out.
	maxBytes = 4 << 20
	// maxValues bounds the keys, values, lists and mappings once aliases are written out.
	maxValues = 250_000
	// maxKeys bounds one mapping, since the YAML library compares each of its keys with every other.
	maxKeys = 10_000
	// maxIncluded bounds the files that a config includes.
	maxIncluded = 1000
	// maxFaults is the number of lines in a report of faults.
	maxFaults = 50
	// maxQuoted is how much of an unknown name is shown, and compared with the valid ones.
	maxQuoted = 200
)

// ReadFile reads a config, or a small file that one names. It stops at the limit, also in a pipe or a device.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if len(raw) > maxBytes {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fmt.Errorf("the file is larger than the limit of %v; check that it is the right one, or shorten it", Size(maxBytes))}
	}
	return raw, err
}

// count comes before parsing, which takes some 200 bytes for each value, however short.
func (f *files) count(text []byte) error {
	f.bytes += len(text)
	f.separators += bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte(","))
	switch {
	case len(f.names) > 0 && (f.bytes > maxBytes || f.separators > maxValues):
		return fmt.Errorf("with this file, the config passes the limit of %v, or %s lines and commas; include less", Size(maxBytes), humanize.Comma(maxValues))
	case f.separators > maxValues:
		return fmt.Errorf("the file has more than the limit of %s lines and commas; check that it is the right one, or shorten it", humanize.Comma(maxValues))
	}
	return nil
}

// add counts a parsed file.
func (f *files) add(file extent) error {
	f.extent.values += file.values
	f.extent.bytes += file.bytes
	if f.extent.values > maxValues || f.extent.bytes > maxBytes {
		return fmt.Errorf("with this file and its aliases written out, the config passes the limit of %s values or %v; include less", humanize.Comma(maxValues), Size(maxBytes))
	}
	return nil
}

// extent is how much a node holds once its aliases are written out.
type extent struct{ values, bytes int }

// extents remembers the anchors that have been measured, so that measuring takes
// time in proportion to the file, however far its aliases would expand.
type extents map[*yaml.Node]extent

// measure refuses the first node that is past a limit. The library bounds nesting itself, but
// counts aliases only while it decodes, and by then conform has written them out.
func (known extents) measure(node *yaml.Node) (extent, error) {
	if node.Kind == yaml.AliasNode {
		// An anchor comes before its aliases, so one that is not measured yet is still open.
		anchored, measured := known[node.Alias]
		if !measured {
			return extent{}, atNode(node, errors.New("this alias is inside its own anchor; remove it"))
		}
		return anchored, nil
	}
	total := extent{values: 1, bytes: len(node.Value)}
	for _, child := range node.Content {
		inner, err := known.measure(child)
		if err != nil {
			return extent{}, err
		}
		total.values += inner.values
		total.bytes += inner.bytes
		if total.values > maxValues || total.bytes > maxBytes {
			return extent{}, atNode(child, fmt.Errorf("with its aliases written out, the config passes the limit of %s values or %v here; remove some, or use fewer aliases inside anchors",
				humanize.Comma(maxValues), Size(maxBytes)))
		}
	}
	if node.Anchor != "" {
		known[node] = total
	}
	return total, checkKeys(node)
}

// checkKeys stops at the first repeated key, where the YAML library would report every pair of them.
func checkKeys(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	if len(node.Content) > 2*maxKeys {
		return atNode(node, fmt.Errorf("this mapping has more than the limit of %s keys; remove some", humanize.Comma(maxKeys)))
	}
	type name struct {
		kind yaml.Kind
		text string
	}
	lines := map[name]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		if line, repeated := lines[name{key.Kind, key.Value}]; repeated {
			return atNode(key, fmt.Errorf("not valid YAML: mapping key %q already defined at line %d", key.Value, line))
		}
		lines[name{key.Kind, key.Value}] = key.Line
	}
	return nil
}

// firstFaults shortens the report on a file that is wrong throughout, such as one that is no config.
func firstFaults(err error) error {
	if err == nil {
		return nil
	}
	lines := strings.Split(err.Error(), "\n")
	if len(lines) <= maxFaults {
		return err
	}
	return fmt.Errorf("%s\nand %d more", strings.Join(lines[:maxFaults], "\n"), len(lines)-maxFaults)
}
