package partition

import (
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

func TestWhereALogWasCut(t *testing.T) {
	read := source.Epoch{Known: true, Number: 5, From: 50}
	for about, c := range map[string]struct {
		epoch source.Epoch
		log   Log
		want  int64
	}{
		"the same leader":                         {read, Log{0, 100, 5, 100}, 100},
		"a clean election":                        {read, Log{0, 300, 5, 120}, 120},
		"an unclean one, and the log has regrown": {read, Log{0, 300, 5, 70}, 70},
		"a leader that missed the whole epoch":    {read, Log{0, 300, 4, 30}, 30},
		"a former leader with records of its own": {read, Log{0, 300, 4, 200}, 50},
		"retention has passed the cut":            {read, Log{80, 300, 5, 70}, 80},
		"retention has passed the position":       {read, Log{150, 300, 4, 150}, 100},
		"no epochs, and the log is long enough":   {source.Epoch{}, Log{10, 100, -1, -1}, 100},
		"no epochs, and the log ends too early":   {source.Epoch{}, Log{10, 99, -1, -1}, 10},
	} {
		if got, _ := (&cursor{position: 100, epoch: c.epoch}).cutAt(c.log); got != c.want {
			t.Errorf("%s: got %d, want %d", about, got, c.want)
		}
	}
}
