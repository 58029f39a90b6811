package archive_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/archivetest"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/object"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

var (
	midnight  = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	partition = source.Partition{Topic: "logs"}
)

func at(hour int) time.Time { return midnight.Add(time.Duration(hour) * time.Hour) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is an archive with one stream, whose record at offset n says n and was shipped at the nth hour.
type rig struct {
	*testing.T
	config archive.Config
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t}
	r.config.URL = "file://" + t.TempDir()
	return r
}

func record(n int) object.Record {
	origin := must((&chunkpb.Origin{Host: "web", Source: "app"}).MarshalVT())
	c := chunkpb.Chunk{Version: 1, Stream: make([]byte, 12), Offset: uint64(4 * n), Origin: origin, ReadTime: at(n).UnixMilli(), Data: fmt.Appendf(nil, "%03d\n", n)}
	return object.Record{Offset: int64(n), Stamp: c.ReadTime, Time: c.ReadTime, Value: must(c.MarshalVT())}
}

func records(from, end int) (all []object.Record) {
	for n := from; n < end; n++ {
		all = append(all, record(n))
	}
	return all
}

func (r *rig) write(from, end int) string {
	return archivetest.Write(r, r.config, "logs", 0, records(from, end))
}

func (r *rig) open() *archive.Archive { return must(archive.Open(r.config, []string{"logs"})) }

// read describes what a reader gives from one hour to another, of which -1 is no bound.
func (r *rig) read(from, to int) (got []string, gaps []*archive.Gap) {
	var s source.Selection
	if from >= 0 {
		s.From = at(from)
	}
	if to >= 0 {
		s.To = at(to)
	}
	reader := r.open().NewReader()
	reader.OnGap = func(g *archive.Gap) error {
		gaps = append(gaps, g)
		got = append(got, map[bool]string{true: "lost", false: "gap"}[g.Lost])
		return nil
	}
	must(0, reader.Read(r.Context(), must(reader.Locate(r.Context(), &s)), source.Visitor{Record: func(_ source.Partition, record source.Record) error {
		var c chunkpb.Chunk
		err := chunk.Decode(record.Value, &c)
		got = append(got, fmt.Sprint(c.Offset/4))
		return err
	}}))
	return got, gaps
}

func (r *rig) want(from, to int, want string) []*archive.Gap {
	r.Helper()
	got, gaps := r.read(from, to)
	if strings.Join(got, " ") != want {
		r.Errorf("from hour %d to %d it gives %v, not %s; the gaps are %v", from, to, got, want, gaps)
	}
	return gaps
}

func TestATimeRangeIsReadToTheRecordWithNoRepeats(t *testing.T) {
	r := newRig(t)
	r.want(-1, -1, "")
	r.write(20, 23)
	r.write(22, 24)
	r.write(24, 28)
	r.write(24, 26)
	r.want(-1, -1, "20 21 22 23 24 25 26 27")
	r.want(21, 25, "21 22 23 24 25")
	r.want(26, -1, "26 27")
	r.want(30, 40, "")
}

func TestAMissingObjectIsNamedWhereverItWas(t *testing.T) {
	for missing, want := range []string{"gap 23 24 48 49", "21 22 gap 24 48 49", "21 22 23 gap 48 49"} {
		r := newRig(t)
		paths := []string{r.write(21, 23), r.write(23, 24), r.write(24, 25)}
		later := records(25, 27)
		later[0].Value, later[1].Value = record(48).Value, record(49).Value
		later[0].Time, later[1].Time = record(48).Time, record(49).Time
		archivetest.Write(t, r.config, "logs", 0, later)
		must(0, os.Remove(paths[missing]))
		if gaps := r.want(-1, -1, want); len(gaps) != 1 || !strings.Contains(gaps[0].Error(), paths[missing]) {
			t.Errorf("without %s the gaps are %v", paths[missing], gaps)
		}
		if _, gaps := r.read([]int{21, 23, 24}[missing], []int{22, 24, 25}[missing]); len(gaps) != 1 {
			t.Errorf("in the hour of %s the gaps are %v", paths[missing], gaps)
		}
		r.want(48, -1, "48 49")
	}
}

func TestDamageIsNamedAndEndsTheReadingUnlessExcused(t *testing.T) {
	r := newRig(t)
	r.write(0, 1)
	path := r.write(1, 3)
	r.write(3, 4)
	stored := must(os.ReadFile(path))
	for want, bad := range map[string][]byte{"0 gap 2 3": append([]byte{1}, stored[1:]...), "0 gap 3": stored[:len(stored)/2]} {
		must(0, os.WriteFile(path, bad, 0o600))
		r.want(-1, -1, want)
		reader := r.open().NewReader()
		err := reader.Read(t.Context(), must(reader.Locate(t.Context(), &source.Selection{})), source.Visitor{Record: func(source.Partition, source.Record) error { return nil }})
		if err == nil || !strings.Contains(err.Error(), path+" is damaged") {
			t.Errorf("reading gives %v", err)
		}
	}
}

func TestWhatKafkaDeletedFirstIsToldFromAMissingObject(t *testing.T) {
	r := newRig(t)
	r.write(5, 7)
	r.write(9, 11)
	r.want(-1, -1, "5 6 lost 9 10")
	r.want(10, -1, "10")
	r.want(-1, 6, "5 6")
}

func TestOffsetsThatAreUsedAgainFollowTheirFormerSelves(t *testing.T) {
	r := newRig(t)
	r.write(0, 2)
	again := records(2, 4)
	again[0].Offset, again[1].Offset = 0, 1
	archivetest.WriteLife(t, r.config, object.Name{Topic: "logs", Life: 1, TopicID: [16]byte{1}}, again)
	r.want(-1, -1, "0 1 2 3")
	r.want(3, -1, "3")
}

func TestWrongClocksHideNoRecord(t *testing.T) {
	r := newRig(t)
	r.write(0, 2)
	slow := records(2, 3)
	slow[0].Time = at(-500).UnixMilli()
	archivetest.Write(t, r.config, "logs", 0, slow)
	mixed := records(3, 6)
	mixed[0].Time = at(500).UnixMilli()
	archivetest.Write(t, r.config, "logs", 0, mixed)
	r.want(1, 6, "1 2 3 4 5")
}

func TestAReadTimeThatRanAheadIsSelectedByWhenItWasShipped(t *testing.T) {
	r := newRig(t)
	ahead := records(0, 2)
	ahead[1].Value = record(100).Value
	archivetest.Write(t, r.config, "logs", 0, ahead)
	s := source.Selection{To: at(2)}
	must(r.open().NewReader().Locate(t.Context(), &s))
	if !s.Before(chunk.StreamID{}, 400, at(100).UnixMilli()) {
		t.Errorf("it has ahead %v", s.Ahead)
	}
}

func TestReadBackCrossesDays(t *testing.T) {
	r := newRig(t)
	for day := range 4 {
		r.write(24*day, 24*day+24)
	}
	reader := r.open().NewReader()
	from := must(reader.Locate(t.Context(), &source.Selection{From: at(75)})).From[partition]
	next := from
	must(0, reader.ReadBack(t.Context(), partition, from, chunk.StreamID{}, func(record source.Record) bool {
		next--
		return record.Offset == next
	}))
	if from != 75 || next != 0 {
		t.Errorf("it went back from %d to %d", from, next)
	}
}

func TestExpireDeletesWholeDaysOfItsOwnTopicsAndLeavesNoGap(t *testing.T) {
	r := newRig(t)
	old := r.write(22, 24)
	kept := []string{r.write(24, 26), archivetest.Write(t, r.config, "other", 0, records(0, 1)), filepath.Join(filepath.Dir(old), "notes.txt")}
	must(0, os.WriteFile(kept[2], nil, 0o600))
	if days := must(r.open().Expire(t.Context(), at(9999), false)); days != nil {
		t.Errorf("with no retention it deleted %v", days)
	}
	a := r.open()
	must(0, a.Config.Retention.UnmarshalText([]byte("1 day")))
	want := []archive.Expired{{Day: "2026-03-01", Objects: 1, Bytes: must(os.Stat(old)).Size()}}
	if days := must(a.Expire(t.Context(), at(47), false)); len(days) > 0 {
		t.Errorf("too early it deleted %v", days)
	}
	for _, dryRun := range []bool{true, false} {
		if days := must(a.Expire(t.Context(), at(48), dryRun)); !slices.Equal(days, want) {
			t.Errorf("it gives %v", days)
		}
	}
	r.want(-1, -1, "24 25")
	for _, path := range kept {
		must(os.Stat(path))
	}
}
