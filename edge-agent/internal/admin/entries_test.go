package admin

import (
	"fmt"
	"testing"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input"
)

func TestEntriesArriveBeforeTheLastIsMade(t *testing.T) {
	const count = 5000
	dir, firstSeen := t.TempDir(), make(chan struct{})
	stop, err := Serve(dir, func(Request) Reply {
		return Reply{Status: &Status{Entries: []input.Entry{{Path: "0"}}}, More: true, Entries: func(yield func(input.Entry, error) bool) {
			for i := 1; i < count && yield(input.Entry{Path: fmt.Sprint(i)}, nil); i++ {
				if i == count/2 {
					<-firstSeen
				}
			}
		}}
	})
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	reply, err := Call(dir, Request{Command: "status"})
	if err != nil {
		t.Fatal(err)
	}
	got := 0
	err = reply.EachEntry(func(entry input.Entry) error {
		if entry.Path != fmt.Sprint(got) {
			return fmt.Errorf("entry %d is %q", got, entry.Path)
		}
		if got == 1 {
			close(firstSeen)
		}
		got++
		return nil
	})
	if err != nil || got != count {
		t.Errorf("got %d entries and %v", got, err)
	}
}
