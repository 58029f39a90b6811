package step

import "strings"

// KeepAll makes the drop steps do nothing. It must come before the steps run on any event.
// A line that names a file's columns is still left out, as it is no event.
func (s *Steps) KeepAll() {
	for i := range s.list {
		if strings.HasSuffix(s.list[i].name, "(drop)") {
			s.list[i].run = func(*Event, []byte) error { return nil }
		}
	}
}
