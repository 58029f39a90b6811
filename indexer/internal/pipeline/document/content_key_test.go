package document

import "testing"

func TestAKeyHasNoNUL(t *testing.T) {
	for key, want := range map[string]string{"a\x00b\x00": "a_b_", "\x00\x00": "_", "a b": "a b"} {
		if got := string(cleanKey([]byte(key))); got != want {
			t.Errorf("%q became %q, not %q", key, got, want)
		}
	}
}
