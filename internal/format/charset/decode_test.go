package charset

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestAUsedDecoderAgreesWithAFreshOneOnTheWholeText(t *testing.T) {
	pieces := []string{
		"a", "seven b", "eight by", "\\~", "\n", "\x00", "\x0e", "\x1a", "\x7f", "\x1b", "\x1b$B", "\x1b(I", "\x1b(J", "\x1b(B", `$"`,
		"\x80", "\x81", "\x8e", "\x8f", "\xd6\xd0", "\x81\x30", "\xd8", "\xff\xfe",
	}
	var charsets []*Charset
	for _, name := range append([]string{"iso-2022-jp", "x-user-defined"}, suggestions...) {
		if c := lookUp(t, name); c != UTF8 {
			charsets = append(charsets, c)
		}
	}
	r := rand.New(rand.NewPCG(1, 2))
	var decoder Decoder
	for range 1000 {
		c := charsets[r.IntN(len(charsets))]
		for range 20 {
			var raw []byte
			for range r.IntN(8) {
				raw = append(raw, pieces[r.IntN(len(pieces))]...)
			}
			want, err := c.encoding.NewDecoder().Bytes(raw)
			if got := decoder.Decode(c, raw); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%s %q gave %q; want %q, %v", c.name, raw, got, want, err)
			}
		}
	}
}
