package charset

import (
	"strings"
	"testing"
)

func lookUp(t *testing.T, name string) *Charset {
	t.Helper()
	c, err := Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestLabelsLeadToANameThatLeadsToItself(t *testing.T) {
	for label, want := range map[string]string{"": "utf-8", "UTF8": "utf-8", "GB2312": "gbk", "utf-16": "utf-16le", "latin1": "windows-1252"} {
		if got := lookUp(t, label).Name(); got != want || lookUp(t, got).Name() != got {
			t.Errorf("%q is %q; want %q", label, got, want)
		}
	}
	for _, name := range suggestions {
		lookUp(t, name)
	}
}

func TestANameThatCannotDecodeIsRefused(t *testing.T) {
	for name, want := range map[string]string{"shift-jiss": `did you mean "shift_jis"?`, "iso-2022-kr": "unknown encoding", "utf-32": "unknown encoding"} {
		if _, err := Lookup(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %s", name, err, want)
		}
	}
}

func TestAByteOrderMarkOverridesTheConfig(t *testing.T) {
	for head, want := range map[string]string{"\xff\xfea\x00": "utf-16le", "\xfe\xff": "utf-16be", "\xef\xbb\xbfa": "utf-8", "\xff": "gbk", "": "gbk"} {
		if got := lookUp(t, "gbk").Resolve([]byte(head)).Name(); got != want {
			t.Errorf("%q is %s; want %s", head, got, want)
		}
	}
}

func TestLineEndsAndWholeCharactersAreFoundInRawBytes(t *testing.T) {
	for _, c := range []struct {
		name, raw          string
		first, last, whole int
	}{
		{"utf-8", "", 0, 0, 0},
		{"utf-8", "a\nb\n\xe4\xb8", 2, 4, 4},
		{"utf-8", "中\xff", 0, 0, 4},
		{"gbk", "\xd6\xd0\n\xd5", 3, 3, 3},
		{"gbk", strings.Repeat("\xd6\xd0", 5000) + "\xd5", 0, 0, 10000},
		// U+4E0A holds the byte 0A, and U+0A41 U+4E00 the pair 0A 00 at an odd offset.
		{"utf-16le", "\x0a\x4e\x41\x0a\x00\x4e", 0, 0, 6},
		{"utf-16le", "a\x00\n\x00b\x00\n\x00\n", 4, 8, 8},
		{"utf-16be", "\x00\n\xd8\x3d", 2, 2, 2},
	} {
		charset, raw := lookUp(t, c.name), []byte(c.raw)
		if first, last, whole := charset.FirstLineEnd(raw), charset.LastLineEnd(raw), charset.WholeCharacters(raw); first != c.first || last != c.last || whole != c.whole {
			t.Errorf("%s %.20q gave %d, %d, %d; want %d, %d, %d", c.name, c.raw, first, last, whole, c.first, c.last, c.whole)
		}
	}
}

func TestDecode(t *testing.T) {
	var decoder Decoder
	for _, c := range []struct{ name, raw, want string }{
		{"gb2312", "\xd6\xd0\xd5\x5c", "\u4e2d\u8aa0"},
		{"gb2312", "a\xffb", "a\ufffdb"},
		{"gb2312", "plain", "plain"},
		{"utf-16le", "a\x00b\x00", "ab"},
		{"utf-16be", "\x4e\x0a", "上"},
		{"iso-2022-jp", "\x1b$B$\"\x1b(B", "あ"},
		{"iso-2022-jp", "nine long\x1b$B$\"\x1b(B", "nine longあ"},
		{"iso-2022-jp", "\x1b$B$\"", "あ"},
		{"iso-2022-jp", "$\"\x1b(B", `$"`},
		{"gb2312", "more than eight \xd6\xd0 and on", "more than eight \u4e2d and on"},
		{"latin1", "caf\xe9", "café"},
	} {
		if got := decoder.Decode(lookUp(t, c.name), []byte(c.raw)); string(got) != c.want {
			t.Errorf("%s %q gave %q; want %q", c.name, c.raw, got, c.want)
		}
	}
}
