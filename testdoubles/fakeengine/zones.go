package fakeengine

import (
	"fmt"
	"strconv"
	"strings"
)

// putClusterSettings knows only the settings by which OpenSearch balances zones.
func (e *Engine) putClusterSettings(c *call) (object, *Failure) {
	const awareness = "cluster.routing.allocation.awareness."
	settings := at[object](c.body, "persistent")
	e.zones = 0
	if values, _ := settings[awareness+"force.zone.values"].(string); settings[awareness+"balance"] == true {
		e.zones = 1 + strings.Count(values, ",")
	}
	return acknowledged, nil
}

// imbalance says why a template's or request's own settings do not suit the zones, or is "".
func (e *Engine) imbalance(layer object) string {
	in := &index{settings: object{}}
	mergeSettings(in.settings, "", at[object](layer, "settings"))
	replicas, what := in.limit("number_of_replicas", 1), "total copies needs"
	if _, most, expands := strings.Cut(in.setting("auto_expand_replicas"), "-"); expands {
		replicas, _ = strconv.Atoi(most)
		what = "max cap on auto expand"
	}
	if e.zones == 0 || (replicas+1)%e.zones == 0 {
		return ""
	}
	return fmt.Sprintf("Validation Failed: 1: expected %s to be a multiple of total awareness attributes [%d];", what, e.zones)
}
