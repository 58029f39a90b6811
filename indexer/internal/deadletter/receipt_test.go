package deadletter

import (
	"slices"
	"strings"
	"testing"
)

func TestReceiptsOfFormat1Open(t *testing.T) {
	letter, settled, err := new(Decoder).Decode([]byte("settled"), []byte(`{"version":1,"letters":[{"partition":0,"offset":7},{"partition":2,"offset":9}]}`))
	if letter != nil || err != nil || !slices.Equal(settled, []Place{{0, 7}, {2, 9}}) {
		t.Errorf("got %v, %v, %v", letter, settled, err)
	}
	if _, _, err := new(Decoder).Decode([]byte("settled"), []byte(`{"version":2}`)); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a later receipt gives %v", err)
	}
}
