package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Includer is a config whose include key names further files, folders or globs. They add items to one of its lists.
type Includer interface{ Inclusion() *Inclusion }

// Inclusion says where included items go.
type Inclusion struct {
	// List is the list's key. Included items follow its own, but go before a last one that has no Selector key and so takes all the rest.
	List, Selector string
	// Folders is filled in: for the position of each included item, the folder of its file, as the config names it.
	Folders map[int]string
}

// include adds the included items to the list in root, so that they are decoded and checked as if they stood there.
func (f *files) include(root *yaml.Node, in *Inclusion) error {
	names := valueOf(root, "include")
	if names == nil {
		return nil
	}
	var patterns []string
	if err := decode(names, &patterns); err != nil {
		return err
	}
	paths, err := includedPaths(f.names[0], patterns)
	if err != nil {
		return atNode(names, err)
	}
	own := itemsOf(valueOf(root, in.List))
	at := len(own)
	if at > 0 && !hasValue(own[at-1], in.Selector) {
		at--
	}
	items := slices.Clone(own[:at])
	in.Folders = map[int]string{}
	for _, path := range paths {
		added, err := f.includedItems(beside(f.names[0], path), in.List)
		if err != nil {
			return err
		}
		for _, item := range added {
			in.Folders[len(items)] = filepath.Dir(path)
			items = append(items, item)
		}
	}
	list := valueOf(root, in.List)
	if list == nil {
		list = &yaml.Node{Line: names.Line}
		root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: in.List}, list)
	}
	*list = yaml.Node{Kind: yaml.SequenceNode, Line: list.Line, Content: append(items, own[at:]...)}
	return nil
}

// includedItems takes a file that holds one item, a list of them, or the list under its key.
func (f *files) includedItems(path, key string) ([]*yaml.Node, error) {
	raw, err := ReadFile(path)
	if err != nil {
		return nil, &located{fmt.Errorf("cannot read an included file: %w", err)}
	}
	root, err := f.parse(path, raw)
	if err != nil {
		return nil, err
	}
	list := valueOf(root, key)
	switch {
	case list != nil && len(root.Content) > 2:
		return nil, atNode(root, fmt.Errorf("an included file holds only %s; move its other keys to the main config", key))
	case list != nil:
		return itemsOf(list), nil
	case root.Kind == yaml.MappingNode && len(root.Content) == 0: // It has only comments.
		return nil, nil
	}
	return itemsOf(root), nil
}

func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	if mapping.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(mapping.Content, 2) {
			if pair[0].Value == key {
				return pair[1]
			}
		}
	}
	return nil
}

// hasValue also sees through aliases and merges.
func hasValue(mapping *yaml.Node, key string) bool {
	var values map[string]any
	err := mapping.Decode(&values)
	inner, isMapping := values[key].(map[string]any)
	return err != nil || (values[key] != nil && (!isMapping || len(inner) > 0))
}

func itemsOf(list *yaml.Node) []*yaml.Node {
	switch {
	case list == nil || list.Tag == "!!null":
		return nil
	case list.Kind == yaml.AliasNode:
		return itemsOf(list.Alias)
	case list.Kind == yaml.SequenceNode:
		return list.Content
	}
	return []*yaml.Node{new(*list)}
}

func beside(config, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(config), path)
}

// includedPaths gives each file once, and never the config itself. Links are followed, and keep their own names.
func includedPaths(config string, patterns []string) (paths []string, err error) {
	self, _ := os.Stat(config) // SameFile takes nil.
	seen := []fs.FileInfo{self}
	for _, pattern := range patterns {
		found, err := expandInclude(config, pattern)
		if err != nil {
			return nil, fmt.Errorf("cannot include %q: %w", pattern, err)
		}
		for _, path := range found {
			info, err := os.Stat(beside(config, path))
			switch {
			case err != nil:
				return nil, fmt.Errorf("cannot read an included file: %w", err)
			case !info.Mode().IsRegular(): // Opening a named pipe would wait for its writer.
				return nil, fmt.Errorf("%s is not a regular file; remove or rename it", beside(config, path))
			case len(seen) > maxIncluded:
				return nil, fmt.Errorf("this names more than the limit of %d files; put several items in each", maxIncluded)
			case !slices.ContainsFunc(seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
				seen = append(seen, info)
				paths = append(paths, path)
			}
		}
	}
	return paths, nil
}

// expandInclude gives the files in the order of their names. It passes over those whose names begin with
// a dot, as editors' lock files and the ..data links of Kubernetes do, and backups, which have other endings.
func expandInclude(config, pattern string) (paths []string, err error) {
	if pattern == "" {
		return nil, errors.New("name a folder, or remove the key")
	}
	folder, glob := pattern, "*"
	info, err := os.Stat(beside(config, pattern))
	switch {
	case err == nil && !info.IsDir():
		return []string{pattern}, nil
	case err != nil && strings.ContainsAny(filepath.Base(pattern), "*?["):
		folder, glob = filepath.Dir(pattern), filepath.Base(pattern)
	}
	entries, err := os.ReadDir(beside(config, folder))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name, ending := entry.Name(), strings.ToLower(filepath.Ext(entry.Name()))
		matched, err := filepath.Match(glob, name)
		if err != nil {
			return nil, err
		}
		if matched && name[0] != '.' && !entry.IsDir() && (ending == ".yaml" || ending == ".yml" || ending == filepath.Ext(glob) && ending != "") {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths, nil
}
