package regroup

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

var errRefused = errors.New("refused")

// caller notes what a Feeder gives it for one stream. Its bindings are the origins themselves.
type caller struct {
	Feeder[string]
	in     Input[string]
	calls  []string
	resume uint64
}

func newCaller(rules Rules) *caller {
	format := newBench(rules, "").format
	c := new(caller)
	c.Bind = func(_ chunk.StreamID, origin []byte) (string, error) {
		if string(origin) == "unreadable" {
			return "", errRefused
		}
		return string(origin), nil
	}
	c.Describe = func(origin string) ([]byte, Format) { return []byte(origin), format }
	c.Write = func(origin string, span *Span) error {
		if strings.Contains(string(span.Raw), "UNWRITABLE") {
			return errRefused
		}
		c.calls = append(c.calls, origin+" "+string(new(Decoder).Decode(format, span).Text))
		return nil
	}
	return c
}

func newIndexer(rules Rules) *caller {
	c := newCaller(rules)
	c.Index = c
	return c
}

func (c *caller) Prepare(context.Context, string, *Stream, *chunkpb.Chunk) (uint64, error) {
	return c.resume, nil
}

func (c *caller) Route(_ context.Context, _ string, span *Span) (string, error) {
	if strings.Contains(string(span.Raw), "UNROUTABLE") {
		return "", errRefused
	}
	return "main", nil
}

func (c *caller) Delete(_, index string, offset, _ uint64) {
	c.calls = append(c.calls, fmt.Sprintf("delete %s/%d", index, offset))
}

func chunkAt(offset uint64, origin, data string) *chunkpb.Chunk {
	return &chunkpb.Chunk{Stream: make([]byte, len(chunk.StreamID{})), Origin: []byte(origin), Offset: offset, Data: []byte(data)}
}

func (c *caller) feed(t *testing.T, offset uint64, origin, data string) uint64 {
	t.Helper()
	fresh, err := c.Feed(t.Context(), &c.in, chunkAt(offset, origin, data))
	if err != nil {
		t.Fatal(err)
	}
	return fresh
}

// expect flushes the open documents, and compares all calls so far.
func (c *caller) expect(t *testing.T, want ...string) {
	t.Helper()
	if err := c.Flush(&c.in); err != nil || !slices.Equal(c.calls, want) {
		t.Fatalf("got %q and %v, want %q", c.calls, err, want)
	}
}

func TestADocumentTakesTheBindingThatLastChangedIt(t *testing.T) {
	for name, c := range map[string]struct {
		caller func(Rules) *caller
		next   string
		want   []string
	}{
		"a reader's stays as it was":  {newCaller, "[2\n", []string{"old [1", "new [2"}},
		"a reader's grows":            {newCaller, " at x\n", []string{"new [1\n at x"}},
		"an index's stays as it was":  {newIndexer, "[2\n", []string{"old [1", "new [2"}},
		"an index's is written again": {newIndexer, " at x\n", []string{"old [1", "new [1\n at x"}},
	} {
		t.Run(name, func(t *testing.T) {
			caller := c.caller(Rules{Starts: bracket})
			caller.feed(t, 0, "old", "[1\n")
			caller.feed(t, 3, "new", c.next)
			caller.expect(t, c.want...)
		})
	}
}

func TestADeleteFollowsTheWriteThatHoldsItsLine(t *testing.T) {
	reader, indexer := newCaller(Rules{Starts: bracket}), newIndexer(Rules{Starts: bracket})
	for _, c := range []*caller{reader, indexer} {
		c.feed(t, 0, "a", "[1\n at")
		c.feed(t, 6, "a", " x\n")
	}
	reader.expect(t, "a [1\n at x")
	indexer.expect(t, "a [1\n at x", "delete main/3")
}

func TestOnlyNewBytesAreFresh(t *testing.T) {
	c := newIndexer(Rules{})
	fresh := []uint64{c.feed(t, 0, "a", "1\n2\n"), c.feed(t, 2, "a", "2\n3\n"), c.feed(t, 0, "a", "1\n")}
	c.resume = 102
	fresh = append(fresh, c.feed(t, 100, "a", "8\n9\n"))
	if want := []uint64{4, 2, 0, 2}; !slices.Equal(fresh, want) {
		t.Errorf("got %v, want %v", fresh, want)
	}
	c.expect(t, "a 1", "a 2", "a 3", "a 9")
}

func TestAChunkThatCannotBeBoundLeavesItsStreamAlone(t *testing.T) {
	c := newCaller(Rules{Starts: bracket})
	c.feed(t, 0, "a", "[1\n")
	_, err := c.Feed(t.Context(), &c.in, chunkAt(3, "unreadable", "[2\n"))
	if _, ok := errors.AsType[*BindError](err); !ok || err.Error() != "refused" {
		t.Fatalf("got %v", err)
	}
	c.feed(t, 3, "a", " at x\n")
	c.expect(t, "a [1\n at x")
}

func TestNothingIsPassedOnAfterAnError(t *testing.T) {
	for _, data := range []string{"UNWRITABLE\n[2\n[3\n", "UNROUTABLE\n"} {
		c := newIndexer(Rules{Starts: bracket})
		c.feed(t, 0, "a", "[1\n at")
		_, err := c.Feed(t.Context(), &c.in, chunkAt(6, "a", data))
		if _, unbound := errors.AsType[*BindError](err); !errors.Is(err, errRefused) || unbound || len(c.calls) > 0 {
			t.Errorf("%q gave %v after %q", data, err, c.calls)
		}
	}
}

func (c *caller) dropFragments() {
	c.Join = func(_ context.Context, origin string, first *chunkpb.Chunk) (Start, bool, error) {
		_, format := c.Describe(origin)
		return StartPolicy{Fragment: DropFragment}.Start(format, first)
	}
}

func TestAStreamIsJoinedAtTheFirstChunkThatAllowsIt(t *testing.T) {
	c := newCaller(Rules{Starts: bracket})
	c.dropFragments()
	if fresh := c.feed(t, 100, "a", " at x\n"); fresh != 0 || c.in.State != nil {
		t.Fatal("it was joined inside an event")
	}
	c.feed(t, 106, "a", " at y\n[2\n")
	c.expect(t, "a [2")
}

func TestAContainersFragmentsAreDroppedFromStdoutAndStderr(t *testing.T) {
	c := newCaller(Rules{Container: true, Starts: bracket})
	c.dropFragments()
	c.feed(t, 100, "a", stamp+"stdout F  at x\n"+stamp+"stdout F [1\n"+stamp+"stdout F [2\n"+stamp+"stderr F  at y\n"+stamp+"stderr F [3\n")
	c.expect(t, "a [1", "a [2", "a [3")
}

// There is a Feeder for each partition, so a state that each kept alive would add up to far more than the memory limit.
func TestAFeederKeepsNoStateAlive(t *testing.T) {
	c := newIndexer(Rules{MaxEventSize: 1000})
	for name, last := range map[string]func(*Input[string]) error{"Feed": nil, "Tick": c.Tick, "Flush": c.Flush} {
		in := new(Input[string])
		_, err := c.Feed(t.Context(), in, chunkAt(0, "a", "one\ntwo"))
		if last != nil {
			err = errors.Join(err, last(in))
		}
		state := weak.Make(in.State)
		runtime.GC()
		if err != nil || state.Value() != nil {
			t.Errorf("after %s the state is still held: %v", name, err)
		}
	}
	runtime.KeepAlive(c)
}
