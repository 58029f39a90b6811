package follow

import (
	"slices"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
)

// catalog finds the streams of all followers: by key, by their file's identity, and by the names of their copies.
type catalog struct {
	byKey    map[uint64]*stream
	byFile   map[identity.ID]*stream
	families families
	// departed are the latest streams whose files have gone for good, oldest first. They are in none of the above.
	departed []*stream
}

func newCatalog() *catalog {
	return &catalog{byKey: map[uint64]*stream{}, byFile: map[identity.ID]*stream{}, families: newFamilies()}
}

// has is false for a stream that has been forgotten.
func (c *catalog) has(s *stream) bool { return c.byKey[s.Key] == s }

func (c *catalog) add(s *stream) {
	c.byKey[s.Key] = s
	c.bind(s, s.File)
	c.families.add(s)
}

func (c *catalog) remove(s *stream) {
	c.bind(s, noFile)
	c.setSource(s, nil)
	delete(c.byKey, s.Key)
}

// bind makes id the stream's file. A zero id leaves it with none.
func (c *catalog) bind(s *stream, id identity.ID) {
	if c.byFile[s.File] == s {
		delete(c.byFile, s.File)
	}
	s.File = id
	if id != noFile {
		c.byFile[id] = s
	}
}

func (c *catalog) setSource(s *stream, source *source) {
	c.families.remove(s)
	s.source = source
	c.families.add(s)
}

func (c *catalog) setNaming(s *stream, naming *naming) {
	c.families.remove(s)
	s.Naming = naming
	c.families.add(s)
}

// sharePath frees the stream's own copy of a path that is all of its three.
func (c *catalog) sharePath(s *stream, path string) {
	if [...]string{s.Location, s.Home, s.Path} == [...]string{path, path, path} {
		c.families.remove(s)
		s.Location, s.Home, s.Path = path, path, path
		c.families.add(s)
	}
}

func without[T comparable](all []T, one T) []T {
	if i := slices.Index(all, one); i >= 0 {
		return slices.Delete(all, i, i+1)
	}
	return all
}
