package content

import "testing"

func TestAKnownFormatIsBinaryThoughItHoldsLines(t *testing.T) {
	for _, signature := range signatures {
		if !open(t, "x.log", signature+zeros(80)+"CREATE TABLE t(\n  a text not null,\n").IsBinary(1) {
			t.Errorf("a file that begins with %q is taken for text", signature)
		}
	}
}
