package follow

import (
	"slices"
	"testing"
)

func TestUnmatchedNamesTheSourcesWithNoFile(t *testing.T) {
	r := newRig(t, `sources: [{name: a, paths: [$DIR/logs/a*]}, {name: b, paths: [$DIR/logs/b*]}, {name: c, paths: [$DIR/logs/c*]}]`)
	r.start()
	for _, step := range []struct {
		file string
		want []string
	}{{"b1.log", []string{"a", "c"}}, {"b2.log", []string{"a", "c"}}, {"a.log", []string{"c"}}, {"c.log", nil}} {
		r.append(step.file, "a line of "+step.file+"\n")
		r.poll()
		if got := r.in.Unmatched(); !slices.Equal(got, step.want) {
			t.Errorf("after %s, %v are unmatched; want %v", step.file, got, step.want)
		}
	}
}
