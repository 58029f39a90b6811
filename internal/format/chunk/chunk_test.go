package chunk

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

var (
	storedChunk = &chunkpb.Chunk{
		Version: 1, Stream: []byte("twelve bytes"), Offset: 1 << 33, Skipped: 7, ReadTime: 1767225600123, Final: true, Data: []byte("\xd6\xd0\r\n"),
	}
	storedOrigin = &chunkpb.Origin{
		Host: "web-1", Ips: []string{"192.0.2.1"}, Path: "/var/log/a.log", Source: "app",
		Labels: []*chunkpb.Label{{Name: "env", Value: "dev"}}, Encoding: "gbk", Timezone: "Asia/Shanghai",
	}
)

// The fixture stands for chunks that wait in Kafka, and is never rewritten.
func TestAChunkOfVersion1Opens(t *testing.T) {
	value, err := os.ReadFile("testdata/chunk.v1")
	if err != nil {
		t.Fatal(err)
	}
	var c chunkpb.Chunk
	var origin chunkpb.Origin
	err = errors.Join(Decode(value, &c), origin.UnmarshalVT(c.Origin))
	c.Origin = nil
	if err != nil || !proto.Equal(&c, storedChunk) || !proto.Equal(&origin, storedOrigin) {
		t.Errorf("got %v from %v, %v", &c, &origin, err)
	}
	if id := StreamID(c.Stream).String(); id != "S6S_Q6O_758tS5Kn" {
		t.Errorf("its stream is %s", id)
	}
}

func TestWhatNoAgentWritesIsRefused(t *testing.T) {
	for name, spoil := range map[string]func(*chunkpb.Chunk){
		"no version":             func(c *chunkpb.Chunk) { c.Version = 0 },
		"short stream":           func(c *chunkpb.Chunk) { c.Stream = c.Stream[1:] },
		"data past the last id":  func(c *chunkpb.Chunk) { c.Offset = MaxOffset - 1 },
		"skipped past the start": func(c *chunkpb.Chunk) { c.Skipped = c.Offset + 1 },
		"partial and final":      func(c *chunkpb.Chunk) { c.Partial = true },
		"newer":                  func(c *chunkpb.Chunk) { c.Version = Version + 1 },
	} {
		c := proto.CloneOf(storedChunk)
		spoil(c)
		value, _ := c.MarshalVT()
		err := Decode(value, c)
		if err == nil || errors.Is(err, ErrForeign) == (name == "newer") {
			t.Errorf("%s gave %v", name, err)
		}
	}
	for _, value := range []string{"", "a line\n", `{"message":"a"}`} {
		if err := Decode([]byte(value), &chunkpb.Chunk{}); !errors.Is(err, ErrForeign) {
			t.Errorf("%q gave %v", value, err)
		}
	}
}

func TestIDsSortAsTheirBytesDo(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for i := range 10_000 {
		var a, b StreamID
		_, _ = random.Read(a[:])
		_, _ = random.Read(b[copy(b[:], a[:i%len(a)]):])
		if strings.Compare(a.String(), b.String()) != bytes.Compare(a[:], b[:]) {
			t.Fatalf("%x is %s and %x is %s", a[:], a, b[:], b)
		}
	}
}
