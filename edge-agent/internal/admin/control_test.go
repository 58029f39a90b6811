package admin

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

func TestACommandReachesOnlyARunningAgent(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("deep/", 30)) // longer than a socket's path may be
	stop, err := Serve(dir, func(request Request) Reply { return request.Execute(nil) })
	if err != nil {
		t.Fatal(err)
	}
	if reply, err := Call(dir, Request{Command: "dance"}); err != nil || !strings.Contains(reply.Error, `does not know the command "dance"`) {
		t.Errorf("got %+v, %v", reply, err)
	}
	stop()
	if _, err := Call(dir, Request{Command: "status"}); !errors.Is(err, ErrNotRunning) {
		t.Errorf("after the stop: %v", err)
	}
}
