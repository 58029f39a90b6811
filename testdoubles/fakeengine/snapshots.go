package fakeengine

import (
	"fmt"
	"maps"
)

// acknowledge stands in for the calls on repositories, of which there is only one here.
func acknowledge(*call) (object, *Failure) { return acknowledged, nil }

func (e *Engine) takeSnapshot(c *call) (object, *Failure) {
	var copies []*index
	for _, in := range e.match(at[string](c.body, "indices")) {
		copies = append(copies, in.copy())
	}
	e.snapshots[c.name] = copies
	return acknowledged, nil
}

// restore brings back all of a snapshot. An index that is restored over its closed self keeps its uuid.
func (e *Engine) restore(c *call) (object, *Failure) {
	for _, kept := range e.snapshots[c.name] {
		e.created++
		in, fresh := kept.copy(), fmt.Sprint("uuid", e.created)
		switch old := e.indices[in.name]; {
		case old == nil:
			mergeSettings(in.settings, "uuid", fresh)
		case old.closed:
			mergeSettings(in.settings, "", object{"uuid": old.setting("uuid"), "history.uuid": fresh})
		default:
			return nil, failf(500, "snapshot_restore_exception", "cannot restore index [%s] because an open index with same name already exists", in.name)
		}
		e.indices[in.name] = in
	}
	return acknowledged, nil
}

func (in *index) copy() *index {
	other := *in
	other.settings = merge(object{}, in.settings)
	other.mappings = merge(object{}, in.mappings)
	other.aliases = merge(object{}, in.aliases)
	other.documents = maps.Clone(in.documents)
	return &other
}
