package fleet

import (
	"strings"
	"testing"
)

func TestForgetSaysWhichHostsMayComeBack(t *testing.T) {
	hosts := make(forgotten, 2)
	hosts[0].Name = "old"
	hosts[0].State = Silent
	hosts[1].Name = "new"
	hosts[1].State = OK
	var out strings.Builder
	err := Commands{Out: &out}.print(hosts)
	if want := "Forgot old, which was silent.\nForgot new. If its agent still runs, its next heartbeat brings it back.\n"; err != nil || out.String() != want {
		t.Fatalf("it printed %q, %v", &out, err)
	}
}
