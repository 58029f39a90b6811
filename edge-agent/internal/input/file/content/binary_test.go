package content

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestOnlyWhatIsClearlyNotTextIsBinary(t *testing.T) {
	random := make([]byte, 4000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random) // it never fails
	login := "\x10\x27\x3b\x6bpts/0" + zeros(27) + "192.0.2.1" + zeros(247)
	const line = "a line of ordinary length\n"
	for _, c := range []struct {
		name, data string
		want       bool
	}{
		{"records", login + login, true},
		{"sparse", zeros(292_000) + login, true},
		{"archived", zipped(login + login), true},
		{"lastlog", "A';ktty1" + zeros(284), true},
		{"random", string(random), true},
		{"empty", "", false},
		{"preallocated", "\x01started" + zeros(5000), false},
		{"only zeros", zeros(5000), false},
		{"hole", "one\ncut" + zeros(500) + "two\n", false},
		{"after zeros", zeros(5000) + line, false},
		{"bad bytes", "\x01\x02\xff" + zeros(300) + line, false},
		{"text after junk", string(random) + line, false},
		{"zero-ended", strings.Repeat("a\x00", 1000), false},
		{"padded text", strings.Repeat("a record"+zeros(56), 100), false},
		{"FIX", strings.Repeat("8=FIX.4.4\x019=12\x01", 100), false},
		{"gb2312", strings.Repeat("\xd6\xd0\xce\xc4\n", 100), false},
		{"UTF-16", strings.Repeat("a\x00\x16\x04\n\x00", 300), false},
		{"marked UTF-16", "\xff\xfe" + string(random), false},
		{"lastlog.txt", line + zeros(100), false},
	} {
		file := open(t, c.name, c.data)
		if got := file.IsBinary(1); got != c.want {
			t.Errorf("%s: binary is %v", c.name, got)
		}
		if file.IsBinary(2) {
			t.Errorf("%s is binary though UTF-16 is expected", c.name)
		}
	}
}
