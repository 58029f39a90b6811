package regroup

import "testing"

func TestThePreviousLineHasAllItsPieces(t *testing.T) {
	format := newBench(Rules{Container: true}, "").format
	const pieces = stamp + "stdout P   lo\n" + stamp + "stdout P ng \n" + stamp + "stdout F line\n"
	for _, raw := range []string{pieces, stamp + "stdout F first\n" + pieces} {
		if got := string(new(Decoder).lastLine(format, []byte(raw))); got != "  long line" {
			t.Errorf("got %q of %q", got, raw)
		}
	}
}
