package chunk

import (
	"os"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

func TestChunksOfVersion1OpenWhole(t *testing.T) {
	wantOrigin := &chunkpb.Origin{
		Host: "web-1", Ips: []string{"192.0.2.1"}, Path: "/var/log/a.log", Source: "apps",
		Labels: []*chunkpb.Label{{Name: "env", Value: "prod"}}, Encoding: "gbk", Timezone: "Asia/Shanghai",
	}
	for _, flag := range []string{"partial", "final"} {
		want := &chunkpb.Chunk{
			Version: 1, Stream: []byte("twelve bytes"), Offset: 1 << 40, Skipped: 300, ReadTime: 1799020800000,
			Partial: flag == "partial", Final: flag == "final", Data: []byte("\xd6\xd0 unterminated"),
		}
		value, err := os.ReadFile("testdata/" + flag + "-v1.chunk")
		if err != nil {
			t.Fatal(err)
		}
		var got chunkpb.Chunk
		var origin chunkpb.Origin
		if err := Decode(value, &got); err != nil || origin.UnmarshalVT(got.Origin) != nil {
			t.Fatalf("%s: %v", flag, err)
		}
		want.Origin = got.Origin
		if !proto.Equal(&got, want) || !proto.Equal(&origin, wantOrigin) {
			t.Errorf("%s: got %v from %v", flag, &got, &origin)
		}
	}
}
