package charset

import (
	"bytes"
	"strings"
	"testing"
)

func encode(t *testing.T, name, text string) string {
	t.Helper()
	encoded, err := lookUp(t, name).encoding.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestUTF16NeedsNoByteOrderMark(t *testing.T) {
	for _, text := range []string{
		"one\ntwo\n", "2027-01-04 no newline yet", "2027-01-04 10:00:00 上传一个文件\r\n", "上传一个文件失败\n上海\n", "ошибка чтения\n",
		"ファイルがありません\r\n", "あいうえおかきくけこ。\n", "파일을 열 수 없습니다\n", "é 😀\n", "first line\n\x00\x00\x00\x00", strings.Repeat("数据库连接😀\n", 500),
	} {
		for _, order := range []string{"utf-16le", "utf-16be"} {
			for _, configured := range []string{"", "utf-16"} {
				if got := lookUp(t, configured).Resolve([]byte(encode(t, order, text))).Name(); got != order {
					t.Errorf("%.40q in %s, configured as %q, is %s", text, order, configured, got)
				}
			}
		}
	}
}

func TestOnlyAStartThatLeavesNoDoubtOverridesTheConfig(t *testing.T) {
	for _, c := range []struct{ configured, head, want string }{
		{"", "one\x00two\x00three\x00", "utf-8+nul"},
		{"", "one\rtwo\rthree\r", "utf-8+cr"},
		{"gbk", "\xd6\xd0\r\xd6\xd0\r\xd6\xd0\r", "gbk+cr"},
		{"", encode(t, "utf-16be", "one\rtwo\rthree\r"), "utf-16be+cr"},
		{"+lf", "one\rtwo\rthree\r", "utf-8"},
		{"+cr", "\xff\xfe", "utf-16le+cr"},
		{"+nul", "a\x00b\x00c\x00d\x00e\x00f\x00g\x00h\x00", "utf-8+nul"},
		{"gbk", encode(t, "utf-16le", "one\ntwo\n"), "gbk"},
		{"", "one\rtwo\r", "utf-8"},
		{"", "\r1%\r2%\r3%\r4%", "utf-8"},
		{"", strings.Repeat("1%\r", 5000) + "\n", "utf-8"},
		{"", "one\r\ntwo\r\nthree\r\n", "utf-8"},
		{"", "hello\n\x00world\n\x00", "utf-8"},
		{"", "2027-01-04 10:00:00 caf\xe9!\n\x00", "utf-8"},
		{"", "cut\x00\x00\x00\x00short", "utf-8"},
		{"", "\x00\x00\x00\x00", "utf-8"},
		{"", "an ASCII heading.\n" + encode(t, "utf-16le", "and then UTF-16\n"), "utf-8"},
		{"", encode(t, "utf-16le", "a wide name") + "\x01\x00\x00\x00\x07\x00", "utf-8"},
	} {
		if got := lookUp(t, c.configured).Resolve([]byte(c.head)).Name(); got != c.want {
			t.Errorf("%.60q, configured as %q, is %s; want %s", c.head, c.configured, got, c.want)
		}
	}
}

func TestOtherLineEndingsAreFoundAndDecoded(t *testing.T) {
	for _, c := range []struct {
		name, raw   string
		first, last int
		text        string
	}{
		{"utf-8+cr", "a\rb\r\nc\nd", 2, 7, "a\nb\nc\nd"},
		{"utf-8+nul", "a\nb\x00c\n\x00d\n", 4, 7, "a\nb\nc\nd\n"},
		{"utf-16le+cr", "\x0d\x4e\r\x00a\x00", 4, 4, "不\na"},
		{"utf-16be+nul", "\x4e\x00\x00a\x00\x00\x00", 6, 6, "一a\n\ufffd"},
	} {
		charset, raw := lookUp(t, c.name), []byte(c.raw)
		first, last, text := charset.FirstLineEnd(raw), charset.LastLineEnd(raw), new(Decoder).Decode(charset, raw)
		if first != c.first || last != c.last || string(text) != c.text || charset.Name() != c.name {
			t.Errorf("%s %q gave %d, %d and %q", charset.Name(), c.raw, first, last, text)
		}
	}
	if _, err := Lookup("utf-8+null"); err == nil || !strings.Contains(err.Error(), `"nul"`) {
		t.Errorf("a misspelt ending gave %v", err)
	}
}

func FuzzResolve(f *testing.F) {
	for _, head := range []string{"a\rb\rc\r", "one\x00two\x00six\x00", "\x0a\x4e\n\x00", "\x00"} {
		f.Add([]byte(head))
	}
	f.Fuzz(func(t *testing.T, head []byte) {
		found := UTF8.Resolve(head)
		if again := lookUp(t, found.Name()); again.FirstLineEnd(head) != found.FirstLineEnd(head) || again.LastLineEnd(head)%found.Unit() != 0 {
			t.Errorf("%s is read otherwise by its name", found.Name())
		}
		if ordinary := len(head) <= HeadSize && bytes.Contains(head, []byte("\n")) && !bytes.Contains(head, []byte{0}); ordinary && Marked(head) == nil && found != UTF8 {
			t.Errorf("ordinary lines are %s", found.Name())
		}
	})
}
