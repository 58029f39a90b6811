package deadletter

import (
	"crypto/rand"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func noise(offset, size int) *statepb.DeadLetter {
	batch := make([]byte, size)
	_, _ = rand.Read(batch)
	return &statepb.DeadLetter{Version: Version, Reason: "noise", Offset: int64(offset), Content: &statepb.DeadLetter_Batch{Batch: batch}}
}

func TestLettersAndReceiptsOfAnySizeFitASmallTopic(t *testing.T) {
	broker := kfake.MustCluster(kfake.NumBrokers(1))
	defer broker.Close()
	must(t, broker.CreateTopic("letters", 3, map[string]string{"max.message.bytes": "20000"}))
	topic, err := Open(&kafkaclient.Connection{Brokers: broker.ListenAddrs()}, "letters", zap.NewNop(), outage.NewTracker(zap.NewNop()), nil)
	must(t, err)
	defer topic.Close()
	letters := []*statepb.DeadLetter{noise(0, 1<<20), noise(1, 20_000)}
	for len(letters) < 400 {
		letters = append(letters, noise(len(letters), 500))
	}
	var places []Place
	for offset := range int64(10_000) {
		places = append(places, Place{Offset: offset * 7919})
	}
	var writers errgroup.Group
	for some := range slices.Chunk(letters, 100) {
		writers.Go(func() error { return topic.Put(t.Context(), some) })
	}
	writers.Go(func() error { return topic.Settle(t.Context(), places) })
	must(t, writers.Wait())

	client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.ConsumeTopics("letters"))
	must(t, err)
	defer client.Close()
	var left int64
	for _, p := range broker.PartitionInfos("letters") {
		left += p.HighWatermark
	}
	var decoder Decoder
	var settled []Place
	whole := 0
	for left > 0 {
		for _, r := range client.PollFetches(t.Context()).Records() {
			letter, some, err := decoder.Decode(r.Key, r.Value)
			must(t, err)
			left--
			settled = append(settled, some...)
			if letter != nil && proto.Equal(letter, letters[letter.Offset]) {
				whole++
			}
		}
	}
	if whole != len(letters) || !slices.Equal(settled, places) {
		t.Errorf("%d of %d letters and %d of %d places came back", whole, len(letters), len(settled), len(places))
	}
}

// The fixtures are the record of format_test.go in two parts, and are never rewritten.
func TestPartsOfVersion2(t *testing.T) {
	var parts [2][]byte
	for i, name := range []string{"part-first.v2", "part-last.v2"} {
		var err error
		parts[i], err = os.ReadFile("testdata/" + name)
		must(t, err)
	}
	read := func(key string, order ...int) (letters []*statepb.DeadLetter) {
		var decoder Decoder
		for _, i := range order {
			letter, _, err := decoder.Decode([]byte(key), parts[i])
			must(t, err)
			if letter != nil {
				letters = append(letters, letter)
			}
		}
		return letters
	}
	for _, order := range [][]int{{0, 1}, {0, 0, 1, 1}} {
		if got := read("part-A", order...); len(got) != 1 || !proto.Equal(got[0], storedLetters["record"]) {
			t.Errorf("the parts %v give %v", order, got)
		}
	}
	if got := read("part-A", 0); len(got) != 0 {
		t.Errorf("a letter that was never finished gives %v", got)
	}
	if got := read("part-A", 1); len(got) != 1 || !strings.Contains(got[0].Reason, "have left the topic") {
		t.Errorf("a letter that lost its start gives %v", got)
	}
	// This is how a reader that knows no parts sees one.
	if got := read("", 0); len(got) != 1 || !strings.Contains(got[0].Reason, "upgrade this indexer") || got[0].Content != nil {
		t.Errorf("a part is misread as %v", got)
	}
}
