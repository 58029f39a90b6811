package rules

import (
	"context"
	"maps"
	"testing"
)

type claims map[string]string

func (c claims) Claim(_ context.Context, key string, value []byte) ([]byte, error) {
	if _, held := c[key]; !held {
		c[key] = string(value)
	}
	return []byte(c[key]), nil
}

// The keys are a stored format: under others, a later release would route a repeated write elsewhere.
func TestAdmissionKeepsToTheStoredSlots(t *testing.T) {
	const slot = "route/5f161c9149882e0e10124bc5/"
	store := claims{slot + "0": "theirs"}
	a := &Admission{Store: store}
	for _, c := range []struct {
		value string
		want  bool
	}{{"ours", true}, {"late", false}, {"theirs", true}} {
		if got, err := a.Admit(t.Context(), "scope", c.value, 2); got != c.want || err != nil {
			t.Errorf("%s: got %v, %v", c.value, got, err)
		}
	}
	if !maps.Equal(store, claims{slot + "0": "theirs", slot + "1": "ours"}) {
		t.Errorf("stored %v", store)
	}
}
