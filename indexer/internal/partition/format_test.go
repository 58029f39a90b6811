package partition

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

// The fixtures stand for what users have stored, and are never rewritten.

const fixtureKey = "the key of the sealed fixture"

func openDocument(offset uint64, raw string) *statepb.Open {
	return &statepb.Open{Span: &statepb.Span{Offset: offset, Raw: []byte(raw), ReadTime: 1767225600123}, Index: "tailrace-app-2026.01", Version: 2 * uint64(len(raw))}
}

func storedState() *statepb.Stream {
	part, group := openDocument(100, " at one\n"), openDocument(10, "order=7 paid\norder=7 sent\n")
	part.Span.Part, part.Span.Head = 2, []byte("failed")
	group.Span.Key, group.Span.Members, group.LastTime, group.Ended = "7", 2, 1767225599000, true
	return &statepb.Stream{
		Version: 1, Next: 1 << 33, Final: true, Framing: "framing", Tail: openDocument(300, "half a li"), Cut: []byte("\xe4\xb8"),
		Lanes: []*statepb.Lane{{Current: part, MidLine: true, Groups: []*statepb.Open{group}}, {Pieces: openDocument(200, "piece")}},
	}
}

func fixture(t *testing.T, name string) []byte {
	t.Helper()
	stored, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

func sealOf(t *testing.T, keys ...string) *StateCipher {
	t.Helper()
	seal, err := NewStateCipher(keys)
	if err != nil {
		t.Fatal(err)
	}
	return seal
}

func TestStatesOfVersion1OpenWhole(t *testing.T) {
	for _, c := range []struct {
		name string
		keys []string
	}{
		{"state.v1", nil},
		{"state.v1", []string{fixtureKey}},
		{"state.v1.sealed", []string{fixtureKey}},
		{"state.v1.sealed", []string{"a key that came later", fixtureKey}},
	} {
		state, err := sealOf(t, c.keys...).Open(fixture(t, c.name))
		if err != nil {
			t.Fatalf("%v: %v", c, err)
		}
		if !proto.Equal(state.Snapshot(), storedState()) || state.Version() != 1<<34+1 {
			t.Errorf("%v gave version %d of %v", c, state.Version(), state.Snapshot())
		}
	}
}

func TestAStateThatCannotBeOpenedNamesTheRemedy(t *testing.T) {
	newer := storedState()
	newer.Version = 99
	plain, _ := newer.MarshalVT()
	seal := sealOf(t, "another key")
	for stored, want := range map[string]string{
		string(fixture(t, "state.v1.sealed")): "add that key to state_key",
		string(seal.encrypt(plain)):           "upgrade this indexer",
		"\x03 kept in a later way":            "upgrade this indexer",
		"\x01":                                "not a stream's state",
	} {
		if _, err := seal.Open([]byte(stored)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q gave %v; want %s", stored, err, want)
		}
	}
}

func TestStatesKeepTheirKeys(t *testing.T) {
	if got := StatePrefix("tailrace-indexer", source.Partition{Topic: "tailrace", Number: 3}, "GENERATION"); got != "stream/ImQ3Yekz2CX2Hoiv/" {
		t.Errorf("got %s", got)
	}
}

func TestWhatACommitMeans(t *testing.T) {
	const version1 = `{"tailrace":1,"topic":"id","generation":"G","rules":"abc","until":12,"since":3,"held":"H"}`
	whole := source.Commit{Offset: 9, Version: 1, Topic: "id", Generation: "G", Rules: "abc", Until: 12, Since: 3, Held: "H"}
	for _, c := range []struct {
		about, metadata, topic string
		want                   source.Commit
	}{
		{"version 1", version1, "id", whole},
		{"this release's", whole.Metadata(), "id", whole},
		{"a topic that has gained its id", strings.Replace(version1, `"id"`, `"`+source.NoTopicID+`"`, 1), "id", whole},
		{"a recreated topic", version1, "new", source.Commit{Offset: -1, Version: 1, Topic: "new"}},
		{"a reset", "", "id", source.Commit{Offset: 9, Version: 1, Topic: "id"}},
		{"another program's", `{"generation":"G"}`, "id", source.Commit{Offset: 9, Version: 1, Topic: "id"}},
	} {
		if got, err := source.ParseCommit(9, c.metadata, c.topic); err != nil || got != c.want {
			t.Errorf("%s gave %+v, %v", c.about, got, err)
		}
	}
	if _, err := source.ParseCommit(9, `{"tailrace":2}`, "id"); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer version gave %v", err)
	}
}

func TestProgressOfVersion1OpensWhole(t *testing.T) {
	want := progressRecord{
		Version: 1, Serial: 1025<<termShift + 7, Offset: 90,
		Commit: source.Commit{
			Offset: 90, Version: 1, Topic: "id", Generation: "G", Rules: "new", Until: endless, Since: 40,
			Epoch: source.Epoch{Known: true, Number: 3, From: 60},
		},
		History: history{{0, 10, ""}, {10, 30, "old"}, {40, endless, "new"}},
	}
	if got, err := decodeProgress(fixture(t, "progress.v1")); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := decodeProgress(want.encode()); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("this release's gave %+v, %v", got, err)
	}
	if _, err := decodeProgress([]byte(`{"version":2}`)); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer version gave %v", err)
	}
	if key := (&Assignment{Cluster: "C", Group: "tailrace-indexer", ID: source.Partition{Topic: "tailrace", Number: 3}}).progressKey(); key != "progress/ec1b67b6e736bb394ddb4fa7" {
		t.Errorf("its key is %s", key)
	}
}
