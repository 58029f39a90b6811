package wiring

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect"
	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/inspecttest"
	"github.com/tailrace-logs/tailrace/indexer/internal/settings"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/archivetest"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive/object"
)

func TestOneHostsHourReadsLittleOfAHundredHostsDay(t *testing.T) {
	const hosts, partitions, step = 100, 12, 20 * time.Minute
	var c archive.Config
	c.URL = "file://" + t.TempDir()
	day := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	random, event := rand.New(rand.NewPCG(1, 0)), inspecttest.AppLog.Event
	var sizes [hosts]uint64
	var offsets [partitions]int64
	var stored int64
	var want []byte
	var records [partitions][]object.Record
	for hour := range 24 {
		for at := day.Add(time.Duration(hour) * time.Hour); at.Hour() == hour; at = at.Add(step) {
			for host := range hosts {
				data := slices.Concat(event(random), event(random), event(random))
				chunk := inspecttest.Chunk(fmt.Sprint("web-", host), sizes[host], string(data))
				chunk.ReadTime = at.UnixMilli()
				value, err := chunk.MarshalVT()
				must(t, err)
				p := host % partitions
				records[p] = append(records[p], object.Record{Offset: offsets[p], Time: chunk.ReadTime, Stamp: chunk.ReadTime, Value: value})
				offsets[p]++
				sizes[host] += uint64(len(data))
				if host == 17 && hour == 12 {
					want = append(want, data...)
				}
			}
		}
		if hour < 11 || 13 < hour && hour < 23 {
			continue // The hours far from the range share objects, which keeps the test quick.
		}
		for p := range records {
			info, err := os.Stat(archivetest.Write(t, c, "tailrace", int32(p), records[p]))
			must(t, err)
			stored += info.Size()
			records[p] = nil
		}
	}

	flags := source.SelectionFlags{Archive: true, Host: []string{"web-17"}, From: "2026-03-01 12:00", To: "2026-03-01 13:00"}
	chosen, err := flags.Resolve(time.Now())
	must(t, err)
	s := &Servers{Settings: &settings.Settings{Archive: &c, Rules: inspecttest.Rules(t, "")}, Log: zap.NewNop()}
	s.Kafka.Topics = []string{"tailrace"}
	chunks, err := s.Chunks(true)
	must(t, err)
	located, err := chunks.Find(t.Context(), &chosen)
	must(t, err)
	var printed strings.Builder
	must(t, inspect.Cat(t.Context(), &printed, chunks.Inspect(&chosen, located), inspect.Raw))
	must(t, chunks.Gaps())
	if printed.String() != string(want) {
		t.Errorf("it printed\n%s\nand not\n%s", &printed, want)
	}
	share := 100 * float64(chunks.Archive.BytesRead()) / float64(stored)
	t.Logf("it read %.2f%% of %d bytes", share, stored)
	if share >= 2 {
		t.Error("that is too much")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
