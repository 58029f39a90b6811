package partition

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The first leaves what the pools hold.
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// If the count is too low, a full cache takes the room that is meant for garbage, and then passes the memory limit.
func TestTheCacheCountsTheMemoryThatItsStreamsTake(t *testing.T) {
	rules, err := pipeline.Compile(nil, pipeline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	c := &cache{share: new(CacheBudget).join(), streams: map[chunk.StreamID]*stream{}}
	before := liveHeap()
	for i := range 10_000 {
		s := new(stream)
		binary.BigEndian.PutUint32(s.id[:], uint32(i))
		origin, _ := (&chunkpb.Origin{Host: fmt.Sprint("web-", i), Path: "/var/log/apps/service.log", Source: "apps", Ips: []string{"10.1.2.3"}}).MarshalVT()
		s.State = regroup.NewStream(0)
		s.Binding, err = pipeline.Bind(rules, s.id, origin)
		if err != nil {
			t.Fatal(err)
		}
		c.streams[s.id] = s
		c.touch(s)
	}
	if taken := liveHeap() - before; taken > c.share.used*11/10 || taken < c.share.used*8/10 {
		t.Errorf("the streams take %d bytes and count as %d; correct cacheOverhead", taken, c.share.used)
	}
	runtime.KeepAlive(c)
}
