package fakeengine

import (
	"fmt"
	"path"
	"strings"
)

// filter applies a filter_path parameter.
func filter(reply object, paths string) any {
	if paths == "" {
		return reply
	}
	var split [][]string
	for one := range strings.SplitSeq(paths, ",") {
		split = append(split, strings.Split(one, "."))
	}
	if kept := keep(reply, split); kept != nil {
		return kept
	}
	return object{}
}

func keep(value any, paths [][]string) any {
	for _, p := range paths {
		if len(p) == 0 {
			return value
		}
	}
	switch v := value.(type) {
	case []any:
		return keepItems(v, paths)
	case object:
		return keepKeys(v, paths)
	}
	return nil
}

func keepItems(list []any, paths [][]string) any {
	var kept []any
	for _, item := range list {
		item = keep(item, paths)
		if item != nil {
			kept = append(kept, item)
		}
	}
	if kept == nil {
		return nil
	}
	return kept
}

func keepKeys(o object, paths [][]string) any {
	kept := object{}
	for key, value := range o {
		var below [][]string
		for _, p := range paths {
			if p[0] == "*" || p[0] == key {
				below = append(below, p[1:])
			}
		}
		value = keep(value, below)
		if value != nil {
			kept[key] = value
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return kept
}

// at follows a dotted path, and gives the zero value where it ends early.
func at[T any](value any, dotted string) T {
	for key := range strings.SplitSeq(dotted, ".") {
		o, _ := value.(object)
		value = o[key]
	}
	found, _ := value.(T)
	return found
}

// merge copies from into into, deeply.
func merge(into, from object) object {
	for key, value := range from {
		if o, ok := value.(object); ok {
			value = merge(child(into, key), o)
		}
		into[key] = value
	}
	return into
}

func child(parent object, key string) object {
	o, ok := parent[key].(object)
	if !ok {
		o = object{}
		parent[key] = o
	}
	return o
}

// mergeSettings stores settings as the engine shows them: nested, below "index", as strings.
func mergeSettings(into object, dotted string, value any) {
	if o, ok := value.(object); ok {
		for key, inner := range o {
			mergeSettings(into, dotted+key+".", inner)
		}
		return
	}
	keys := strings.Split("index."+strings.TrimPrefix(strings.TrimSuffix(dotted, "."), "index."), ".")
	for _, key := range keys[:len(keys)-1] {
		into = child(into, key)
	}
	if last := keys[len(keys)-1]; value == nil {
		delete(into, last)
	} else {
		into[last] = fmt.Sprint(value)
	}
}

func glob(pattern, name string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, "[", `\[`), name)
	return matched
}
