package follow

import (
	"testing"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
)

func TestHotFilesStayOutOfTheirHostsPartition(t *testing.T) {
	r := newRig(t, allLogs)
	r.append("a.log", "a\n")
	r.start()
	r.poll()
	first := r.tailer.families.at(r.path("a.log"))[0]
	for _, partitions := range []int32{1, 2, 12} {
		successor := &stream{Stream: &checkpoint.Stream{}}
		successor.Home, successor.Path = first.Home, first.Path
		first.Length = 0
		home := r.tailer.partitionFor(successor, partitions)
		expectAway := func(what string) {
			t.Helper()
			if got := r.tailer.partitionFor(successor, partitions); got >= partitions || (got == home) != (partitions == 1) {
				t.Fatalf("%s went to partition %d of %d, and its host's is %d", what, got, partitions, home)
			}
		}
		successor.Length = hotStream
		for range 200 {
			expectAway("a file with a backlog")
		}
		successor.Length, first.Length = 0, hotStream
		for first.Partition = range partitions {
			expectAway("a hot file's successor")
		}
	}
}
