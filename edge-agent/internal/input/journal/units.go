package journal

import (
	"path"
	"slices"
	"strings"
)

// units are globs of the units whose entries are wanted. With none, all are. They are tried
// on each entry, since journalctl would expand them once and miss a unit that starts later.
type units []string

var unitTypes = []string{".service", ".socket", ".target", ".device", ".mount", ".automount", ".swap", ".timer", ".path", ".slice", ".scope"}

// newUnits takes a name with no type for a service's, as journalctl does. Unlike journalctl
// it does so for a glob too, since `*-worker` would otherwise match no unit at all.
func newUnits(names []string) (globs units) {
	for _, name := range names {
		glob := strings.NewReplacer(`\`, `\\`, "[!", "[^").Replace(name)
		globs = append(globs, glob)
		if !slices.Contains(unitTypes, path.Ext(name)) {
			globs = append(globs, glob+".service")
		}
	}
	return globs
}

func (u units) match(name []byte) bool {
	return slices.ContainsFunc(u, func(glob string) bool {
		matched, _ := path.Match(glob, string(name))
		return matched
	})
}

// selection finds out from an entry's fields whether a wanted unit wrote it, or root wrote it
// about one, as systemd does when a service fails. Others' claims of that count for nothing.
type selection struct{ by, about, root bool }

func (s *selection) field(u units, name, value []byte) {
	switch string(name) {
	case "_SYSTEMD_UNIT":
		s.by = s.by || u.match(value)
	case "_SYSTEMD_SLICE":
		s.by = s.by || u.matchSlice(value)
	case "UNIT", "COREDUMP_UNIT", "OBJECT_SYSTEMD_UNIT":
		s.about = s.about || u.match(value)
	case "_UID":
		s.root = string(value) == "0"
	}
}

// matchSlice lets only a glob that names slices select all the units in one.
func (u units) matchSlice(name []byte) bool {
	for i, glob := range u {
		if path.Ext(glob) == ".slice" && u[i:i+1].match(name) {
			return true
		}
	}
	return false
}

func (s *selection) wanted(u units) bool { return len(u) == 0 || s.by || s.about && s.root }
