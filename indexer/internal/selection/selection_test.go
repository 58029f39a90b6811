package selection

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/consume"
	"github.com/tailrace-logs/tailrace/indexer/internal/offsets"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/internal/kafka"
	"github.com/tailrace-logs/tailrace/internal/outage"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

var now = time.Date(2027, 1, 31, 12, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func resolve(t *testing.T, f Flags) *Selection {
	t.Helper()
	s, err := f.Resolve(now)
	must(t, err)
	return &s
}

func TestTimes(t *testing.T) {
	for text, want := range map[string]string{
		"2027-01-30": "2027-01-30T00:00:00Z", "2027-01-30 08:00": "2027-01-30T08:00:00Z", "2027-01-30T08:00:01.25Z": "2027-01-30T08:00:01.25Z",
		"2027-01-30T08:00+01:00": "2027-01-30T07:00:00Z", "36h": "2027-01-30T00:00:00Z", "-90m": "2027-01-31T10:30:00Z", "7d": "2027-01-24T12:00:00Z",
	} {
		got := Format(resolve(t, Flags{From: text}).From)
		if again := Format(resolve(t, Flags{To: got}).To); got != want || again != want {
			t.Errorf("%q is %s and then %s, not %s", text, got, again, want)
		}
	}
}

func TestBadFlagsNameTheirCause(t *testing.T) {
	for want, f := range map[string]Flags{
		`--from "yesterday" is not a time`: {From: "yesterday"}, `--to "2027-02-30" is not a time`: {To: "2027-02-30"},
		"earlier than --to": {From: "1h", To: "2h"}, `"web-[" is neither`: {Host: []string{"web-["}},
		"klingon": {Encoding: "klingon"}, "Mars/Olympus": {Timezone: "Mars/Olympus"},
	} {
		if _, err := f.Resolve(now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, not %q", f, err, want)
		}
	}
}

func TestOriginIsChosenAndCorrectedUntilTo(t *testing.T) {
	encode := func(host, source, encoding string) []byte {
		origin, err := (&chunkpb.Origin{Host: host, Source: source, Encoding: encoding, Timezone: "UTC"}).MarshalVT()
		must(t, err)
		return origin
	}
	s := resolve(t, Flags{To: "1h", Host: []string{"DB-1", "web-*"}, Source: []string{"app"}, Encoding: "gbk"})
	to := s.To.UnixMilli()
	for i, c := range []struct {
		origin, want []byte
		readTime     int64
	}{
		{encode("web-7", "app", "utf-8"), encode("web-7", "app", "gbk"), to - 1},
		{encode("db-1", "app", "utf-8"), encode("db-1", "app", "utf-8"), to},
		{encode("WEB-8", "App", "utf-8"), encode("WEB-8", "App", "gbk"), 0},
		{encode("db-10", "app", "utf-8"), nil, 0},
		{encode("web-7", "apps", "utf-8"), nil, 0},
	} {
		if got := s.Origin(&chunkpb.Chunk{Origin: c.origin, ReadTime: c.readTime}); !bytes.Equal(got, c.want) {
			t.Errorf("case %d gives %q, not %q", i, got, c.want)
		}
	}
}

func TestRecords(t *testing.T) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "logs"))
	must(t, err)
	defer broker.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(t, err)
	defer client.Close()
	// Partition 0 has a record for each of the last ten hours, and partition 1 none.
	for hours := 10; hours > 0; hours-- {
		must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "logs", Timestamp: now.Add(-time.Duration(hours) * time.Hour)}).FirstErr())
	}
	cluster := offsets.Cluster{Admin: kadm.NewClient(client), Topics: []string{"logs"}}
	browser := consume.Browser{Connection: &kafka.Connection{Brokers: broker.ListenAddrs()}, Outages: outage.NewTracker(zap.NewNop())}
	expect := func(f Flags, from, count int64, told string) {
		t.Helper()
		r, err := resolve(t, f).Records(t.Context(), cluster, browser)
		must(t, err)
		if got := r.From[partition.ID{Topic: "logs"}]; got != from || r.Count() != count || !strings.Contains(r.Shortfall(), told) || told == "" && r.Shortfall() != "" {
			t.Errorf("%+v gives %d records from %d, and %q", f, r.Count(), got, r.Shortfall())
		}
	}
	expect(Flags{}, 0, 10, "")
	expect(Flags{From: "30d"}, 0, 10, "")
	expect(Flags{From: "8h", To: "5h"}, 2, 4, "") // and the hour after
	expect(Flags{From: "1m"}, 10, 0, "")

	var before kadm.Offsets
	before.AddOffset("logs", 0, 4, -1)
	_, err = cluster.Admin.DeleteRecords(t.Context(), before)
	must(t, err)
	expect(Flags{}, 4, 6, "only from 2027-01-31T06:00:00Z")
	expect(Flags{From: "2027-01-31T06:00:00Z"}, 4, 6, "")
	for _, gone := range []Flags{{From: "8h"}, {To: "7h"}} {
		if _, err := resolve(t, gone).Records(t.Context(), cluster, browser); err == nil || !strings.Contains(err.Error(), "earliest record is from 2027-01-31T06:00:00Z") {
			t.Errorf("%+v gives %v", gone, err)
		}
	}
}
