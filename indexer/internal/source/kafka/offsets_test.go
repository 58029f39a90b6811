package kafka

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
)

func TestExtent(t *testing.T) {
	b := newFakeBroker(t, 2)
	b.send(first, "a", "b", "c")
	must(t, b.DeleteRecords(first.Topic, first.Number, 1))
	starts, ends, err := Extent(t.Context(), b.reader.Cluster.Admin, "logs")
	if err != nil || !maps.Equal(starts, source.Offsets{first: 1, second: 0}) || !maps.Equal(ends, source.Offsets{first: 3, second: 0}) {
		t.Errorf("the topic runs from %v to %v: %v", starts, ends, err)
	}
	if starts, ends, err := Extent(t.Context(), b.reader.Cluster.Admin, "missing"); err != nil || len(starts)+len(ends) > 0 {
		t.Errorf("a missing topic runs from %v to %v: %v", starts, ends, err)
	}
}

func TestWhereAGroupStands(t *testing.T) {
	b := newFakeBroker(t, 2)
	cluster := b.reader.Cluster
	topics, err := cluster.Admin.ListTopics(t.Context(), "logs")
	must(t, err)
	commit := func(group, metadata string) {
		var offsets kadm.Offsets
		offsets.Add(kadm.Offset{Topic: "logs", At: 5, LeaderEpoch: -1, Metadata: metadata})
		must(t, cluster.Admin.CommitAllOffsets(t.Context(), group, offsets))
	}
	commit("ours", fmt.Sprintf(`{"tailrace":1,"topic":%q,"until":9}`, topics["logs"].ID))
	commit("of a former topic", `{"tailrace":1,"topic":"another","until":9}`)
	commit("reset by hand", "reset")
	for name, want := range map[string]struct{ offset, leased int64 }{
		"ours": {5, 9}, "of a former topic": {-1, 0}, "reset by hand": {5, 5}, "missing": {-1, 0},
	} {
		g, err := cluster.Group(t.Context(), name)
		must(t, err)
		if g.Active || g.Commits[first].Offset != want.offset || g.Commits[second].Offset != -1 || !maps.Equal(g.Leased(), source.Offsets{first: want.leased, second: 0}) {
			t.Errorf("the group %q is %+v, and has leased %v", name, g, g.Leased())
		}
	}
	commit("newer", `{"tailrace":99}`)
	if _, err := cluster.Group(t.Context(), "newer"); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a commit of a newer format gives %v", err)
	}
}
