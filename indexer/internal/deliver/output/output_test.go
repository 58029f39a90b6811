package output_test

import (
	"fmt"
	"io"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"testing"

	"go.uber.org/zap/zaptest"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/file"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/internal/outage"
	"github.com/tailrace-logs/tailrace/testdoubles/fakeengine"
)

// onEach holds both outputs to the interface's promises.
func onEach(t *testing.T, test func(*testing.T, sinkAndStore)) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) (sinkAndStore, error){
		"elastic": func(t *testing.T) (sinkAndStore, error) {
			server := httptest.NewServer(fakeengine.New())
			t.Cleanup(server.Close)
			cfg, log := elastic.DefaultConfig(), zaptest.NewLogger(t)
			cfg.URLs = []string{server.URL}
			return elastic.New(cfg, log, outage.NewTracker(log), nil)
		},
		"file": func(t *testing.T) (sinkAndStore, error) {
			log := zaptest.NewLogger(t)
			return file.Open(file.Config{Dir: t.TempDir()}, log, outage.NewTracker(log))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out, err := open(t)
			must(t, err)
			defer out.Close()
			test(t, out)
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheHighestVersionOfAnEntryWins(t *testing.T) {
	onEach(t, func(t *testing.T, out sinkAndStore) {
		odd := "odd \"\n\xff" + strings.Repeat("k", 393)
		must(t, out.Save(t.Context(), []state.Entry{{Key: "a", Version: 4, Value: []byte("four")}, {Key: "b", Version: 4, Value: []byte("four")}, {Key: "empty", Version: 0, Value: nil}, {Key: odd, Version: 1 << 49, Value: []byte{0, 255}}}))
		must(t, out.Save(t.Context(), []state.Entry{{Key: "a", Version: 3, Value: []byte("three")}, {Key: "b", Version: 4, Value: []byte("again")}}))
		got, err := out.Load(t.Context(), []string{"a", "absent", "b", "empty", odd})
		must(t, err)
		if want := [][]byte{[]byte("four"), nil, []byte("again"), {}, {0, 255}}; !reflect.DeepEqual(got, want) {
			t.Fatalf("loaded %#v", got)
		}
	})
}

func TestManyEntriesKeepTheirPlaces(t *testing.T) {
	onEach(t, func(t *testing.T, out sinkAndStore) {
		var entries []state.Entry
		var keys []string
		for i := range 1234 {
			keys = append(keys, fmt.Sprint("many/", i))
			entries = append(entries, state.Entry{Key: keys[i], Value: []byte(keys[i])})
		}
		must(t, out.Save(t.Context(), entries))
		values, err := out.Load(t.Context(), keys)
		must(t, err)
		for i, key := range keys {
			if string(values[i]) != key {
				t.Fatalf("%s has %q", key, values[i])
			}
		}
	})
}

func TestRivalClaimsAgree(t *testing.T) {
	onEach(t, func(t *testing.T, out sinkAndStore) {
		var claims sync.WaitGroup
		held := make([][]byte, 8)
		for i := range held {
			claims.Go(func() { held[i], _ = out.Claim(t.Context(), "slot", fmt.Append(nil, i)) })
		}
		claims.Wait()
		loaded, err := out.Load(t.Context(), []string{"slot"})
		must(t, err)
		for _, value := range held {
			if len(value) != 1 || string(value) != string(loaded[0]) {
				t.Fatalf("the claims gave %q, and the store has %q", held, loaded)
			}
		}
	})
}

func TestCoveredFindsTheDocumentAroundAnOffset(t *testing.T) {
	onEach(t, func(t *testing.T, out sinkAndStore) {
		schema, stream := &route.Schema{Rules: "r", Prefixes: []string{"outx%-"}}, chunk.StreamID{1}
		expect := func(offset, want uint64) {
			t.Helper()
			if got, err := out.Covered(t.Context(), schema, stream, offset); got != want || err != nil {
				t.Errorf("at %d: %d, %v; want %d", offset, got, err, want)
			}
		}
		write := func(index string, stream chunk.StreamID, offset, length uint64) {
			batch := output.Batch{Encoding: out.Encoding()}
			batch.Write(&document.Address{Index: index, Stream: stream, Offset: offset, Version: 2 * length}, func(dst []byte) []byte {
				return fmt.Appendf(dst, `{"message":%q,"log":{"file":{"id":"%s"},"offset":%d}}`, strings.Repeat("m", 300_000), stream, offset)
			})
			if refusals, err := out.Write(t.Context(), schema, &batch); err != nil || len(refusals) > 0 {
				t.Fatal(refusals, err)
			}
		}
		expect(5, 0)
		write("outx%-1", stream, 0, 10)
		write("outx%-1", chunk.StreamID{2}, 8, 100)
		expect(5, 10)
		write("outx%-2", stream, 10, 30)
		write("outx%-2", stream, 10, 20) // a late, shorter write
		write("outx%-2", stream, 40, 10)
		gone := output.Batch{Encoding: out.Encoding()}
		gone.Delete(&document.Address{Index: "outx%-2", Stream: stream, Offset: 40, Version: 21})
		_, err := out.Write(t.Context(), schema, &gone)
		must(t, err)
		for offset, want := range map[uint64]uint64{0: 0, 9: 10, 10: 0, 11: 40, 35: 40, 45: 0, 99: 0} {
			expect(offset, want)
		}
	})
}

type sinkAndStore interface {
	output.Sink
	state.Store
	io.Closer
}
