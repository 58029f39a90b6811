package fakeengine

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

func (e *Engine) getTemplates(c *call) (object, *Failure) {
	return list(e.templates, "index_template", c.name)
}

func (e *Engine) getComponents(c *call) (object, *Failure) {
	return list(e.components, "component_template", c.name)
}

func list(stored map[string]object, kind, pattern string) (object, *Failure) {
	found := []any{}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if glob(cmp.Or(pattern, "*"), name) {
			found = append(found, object{"name": name, kind: stored[name]})
		}
	}
	if len(found) == 0 && pattern != "" {
		return nil, failf(404, "resource_not_found_exception", "%s matching [%s] not found", kind, pattern)
	}
	return object{kind + "s": found}, nil
}

func remove(stored map[string]object) func(*call) (object, *Failure) {
	return func(c *call) (object, *Failure) {
		if stored[c.name] == nil {
			return nil, failf(404, "resource_not_found_exception", "%s", c.name)
		}
		delete(stored, c.name)
		return acknowledged, nil
	}
}

func (e *Engine) putComponent(c *call) (object, *Failure) {
	if e.components[c.name] != nil && c.URL.Query().Get("create") == "true" {
		return nil, illegal("component template [%s] already exists", c.name)
	}
	if failure := e.checkContent(c); failure != nil {
		return nil, failure
	}
	e.components[c.name] = c.body
	return acknowledged, nil
}

func (e *Engine) checkContent(c *call) *Failure {
	if why := e.imbalance(at[object](c.body, "template")); why != "" {
		return failf(400, "invalid_index_template_exception", "index_template [%s] invalid, cause [%s]", c.name, why)
	}
	return e.checkTypes(at[object](c.body, "template.mappings"))
}

func (e *Engine) putTemplate(c *call) (object, *Failure) {
	reply, failure := e.checkTemplate(c)
	if failure == nil {
		e.templates[c.name] = c.body
	}
	return reply, failure
}

func (e *Engine) checkTemplate(c *call) (object, *Failure) {
	for _, component := range at[[]any](c.body, "composed_of") {
		if e.components[component.(string)] == nil {
			return nil, failf(400, "invalid_index_template_exception",
				"index template [%s] specifies component templates [%s] that do not exist", c.name, component)
		}
	}
	for name, other := range e.templates {
		if name != c.name && priority(other) == priority(c.body) && overlap(other, c.body) {
			return nil, illegal("index template [%s] has index patterns %v matching patterns from existing templates [%s] that have the same priority [%d]",
				c.name, c.body["index_patterns"], name, priority(other))
		}
	}
	return acknowledged, e.checkContent(c)
}

func priority(template object) int64 {
	n, _ := at[json.Number](template, "priority").Int64()
	return n
}

func overlap(a, b object) bool {
	covers := func(a, b object) bool {
		return slices.ContainsFunc(at[[]any](b, "index_patterns"), func(pattern any) bool {
			return applies(a, strings.ReplaceAll(pattern.(string), "*", ""))
		})
	}
	return covers(a, b) || covers(b, a)
}

func applies(template object, index string) bool {
	return slices.ContainsFunc(at[[]any](template, "index_patterns"), func(pattern any) bool { return glob(pattern.(string), index) })
}

// winner gives the index template that applies to a new index, or nil.
func (e *Engine) winner(index string) (name string, best object) {
	for candidate, template := range e.templates {
		if applies(template, index) && (best == nil || priority(template) > priority(best)) {
			name, best = candidate, template
		}
	}
	return name, best
}

// layers gives the settings and mappings of a template, weakest first.
func (e *Engine) layers(template object) (layers []object) {
	for _, component := range at[[]any](template, "composed_of") {
		layers = append(layers, at[object](e.components[component.(string)], "template"))
	}
	return append(layers, at[object](template, "template"))
}
