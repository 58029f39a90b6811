package chunk

import (
	"os"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

func TestChunksOfVersion2OpenWhole(t *testing.T) {
	for name, want := range map[string]*chunkpb.Origin{
		"journal": {Host: "web-1", Path: "journal", Source: "system", Encoding: "utf-8", Framing: chunkpb.Framing_FRAMING_JOURNAL},
		"syslog":  {Host: "web-1", Path: "syslog", Source: "devices", Encoding: "utf-8", Framing: chunkpb.Framing_FRAMING_SYSLOG},
		"pod": {Host: "node-1", Path: "/var/log/pods/shop_web-0_1/web/0.log", Source: "pods", Pod: &chunkpb.Pod{
			Labels: []*chunkpb.Label{{Name: "app", Value: "web"}}, Annotations: []*chunkpb.Label{{Name: "team", Value: "shop"}},
			Node: "node-1", Image: "web:1", WorkloadKind: "StatefulSet", WorkloadName: "web",
		}},
	} {
		value, err := os.ReadFile("testdata/" + name + "-v2.chunk")
		if err != nil {
			t.Fatal(err)
		}
		var got chunkpb.Chunk
		var origin chunkpb.Origin
		if err := Decode(value, &got); err != nil || origin.UnmarshalVT(got.Origin) != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got.Version != 2 || VersionFor(want) != 2 || !proto.Equal(&origin, want) || string(got.Data) != "a line\n" {
			t.Errorf("%s: got %v from %v", name, &got, &origin)
		}
	}
}

func TestAPlainFileKeepsVersion1(t *testing.T) {
	if got := VersionFor(&chunkpb.Origin{Host: "web-1", Path: "/var/log/a.log"}); got != 1 {
		t.Errorf("got %d", got)
	}
}
