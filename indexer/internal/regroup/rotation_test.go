package regroup

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

var (
	// bracketsBegin knows records by their bracket, and traces by their indent.
	bracketsBegin = &Rotation{
		Begins:  func(line []byte, _ func() []byte) bool { return bracket(line, nil, nil) },
		InTrace: func(line []byte, _ func() []byte) bool { return bytes.HasPrefix(line, []byte(" ")) },
	}
	// allGoesOn joins whatever the rules would in one file.
	allGoesOn = &Rotation{Begins: func([]byte, func() []byte) bool { return false }, InTrace: func([]byte, func() []byte) bool { return true }}
)

// rotating is the generations of one log, numbered from 1, and an index for each. A binding is a generation's number.
type rotating struct {
	Feeder[int]
	t       *testing.T
	inputs  map[int]*Input[int]
	benches map[int]*bench
	// ends has each generation's length when its successor was first sent.
	ends map[int]uint64
}

func newRotating(t *testing.T, rules Rules, encoding string) *rotating {
	rules.Rotation = cmp.Or(rules.Rotation, bracketsBegin)
	l := &rotating{t: t, inputs: map[int]*Input[int]{}, benches: map[int]*bench{}, ends: map[int]uint64{}}
	l.Bind = func(id chunk.StreamID, _ []byte) (int, error) {
		if n := int(id[0]); l.benches[n] == nil {
			l.benches[n] = newBench(rules, encoding)
		}
		return int(id[0]), nil
	}
	l.Describe = func(n int) ([]byte, Format) { return nil, l.benches[n].format }
	l.Write = func(n int, span *Span) error {
		l.benches[n].write(span)
		return nil
	}
	l.Index = l
	return l
}

func (*rotating) Prepare(context.Context, int, *Stream, *chunkpb.Chunk) (uint64, error) {
	return 0, nil
}

func (l *rotating) Route(_ context.Context, n int, span *Span) (string, error) {
	return l.benches[n].route(span), nil
}

func (l *rotating) Delete(n int, index string, offset, version uint64) {
	l.benches[n].delete(index, nil, offset, version)
}

func idOf(generation int) []byte { return (&chunk.StreamID{byte(generation)})[:] }

// send feeds a chunk of a generation, and then restarts from the saved states.
func (l *rotating) send(n int, offset uint64, data string, final bool) {
	c := &chunkpb.Chunk{Stream: idOf(n), Offset: offset, Data: []byte(data), Final: final}
	l.inputs[n] = cmp.Or(l.inputs[n], new(Input[int]))
	if old := l.inputs[n-1]; old != nil && offset == 0 {
		if _, known := l.ends[n-1]; !known {
			l.ends[n-1] = old.State.Next()
		}
		c.Predecessor = &chunkpb.Predecessor{Stream: idOf(n - 1), End: l.ends[n-1]}
	}
	if _, needed := l.Predecessor(c); needed {
		_, err := l.Succeed(l.t.Context(), l.inputs[n], l.inputs[n-1], c, 0)
		l.must(err)
	}
	_, err := l.Feed(l.t.Context(), l.inputs[n], c)
	l.must(err)
	clear(c.Data) // Nothing open may still point into the chunk.
	l.must(l.Flush(l.inputs[n]))
	for _, in := range l.inputs {
		saved, _ := in.State.Snapshot().MarshalVT()
		var state statepb.Stream
		l.must(state.UnmarshalVT(saved))
		in.State, err = Restore(&state)
		l.must(err)
	}
}

func (l *rotating) must(err error) {
	if err != nil {
		l.t.Fatal(err)
	}
}

// texts gives the documents in order, with labelled each after the generation that its id names.
func (l *rotating) texts(labelled bool) (texts []string) {
	for _, n := range slices.Sorted(maps.Keys(l.benches)) {
		for _, text := range l.benches[n].texts() {
			if labelled {
				text = fmt.Sprint(n, ":", text)
			}
			texts = append(texts, text)
		}
	}
	return texts
}

func (l *rotating) expect(want ...string) {
	l.t.Helper()
	if got := l.texts(true); !slices.Equal(got, want) {
		l.t.Fatalf("documents are\n%q, want\n%q", got, want)
	}
}

func TestWhatANewFileGivesToTheOldOne(t *testing.T) {
	traces, small := Rules{Starts: bracket}, Rules{Starts: bracket, MaxEventSize: 8}
	for name, c := range map[string]struct {
		rules       Rules
		files, want []string
	}{
		"a trace's lines":            {traces, []string{"[1\n a\n", " b\nc\n[2\n"}, []string{"1:[1\n a\n b\nc", "2:[2"}},
		"after a blank line":         {traces, []string{"[1\n", "\n b\n"}, []string{"1:[1\n\n b"}},
		"through several files":      {traces, []string{"[1\n", " a\n", " b", "", "c\n d\n"}, []string{"1:[1\n a\n bc\n d"}},
		"the rest of a line":         {Rules{}, []string{"a\nb", "c\nd\n"}, []string{"1:a", "1:bc", "2:d"}},
		"the rest of a character":    {Rules{}, []string{"a\xe4", "\xb8", "\xad\n"}, []string{"1:a中"}},
		"even past the size limit":   {small, []string{"[23456\xe4\xb8", "\xad\n"}, []string{"1:[23456中"}},
		"a later part":               {small, []string{"[1\n a\n", " b\n c\n"}, []string{"1:[1\n a", "2:(2) b\n c"}},
		"a line that proves a start": {Rules{Starts: func(l []byte, _ func() []byte, _ Open) bool { return bytes.HasPrefix(l, []byte("<<")) }}, []string{"<<1\n<", "<2\n"}, []string{"1:<<1", "1:<<2"}},
		"what drops it":              {traces, []string{"[1\n DR", "OP\n[2\n"}, []string{"2:[2"}},
		"what moves it":              {traces, []string{"[1 MO", "VE\n"}, []string{"1:[1 MOVE"}},
		"a secret's second half":     {Rules{HoldPartial: true}, []string{"4111 11", "11\n"}, []string{"1:4111 1111"}},
		"a group's members":          {Rules{Correlation: byOrder}, []string{"[1 a\n[2 b\n[3 a", " x\n[4 b\n"}, []string{"1:[1 a\n[3 a x", "1:[2 b\n[4 b"}},
		"no banner":                  {traces, []string{"[1\n", "Started\n b\n"}, []string{"1:[1", "2:Started\n b"}},
		"none after a blank line":    {traces, []string{"[1\n", "\nStarted\n"}, []string{"1:[1", "2:Started"}},
		"no header that both have":   {traces, []string{" a,b\n[1\n", " a,b\n[2", " a,b\n"}, []string{"1: a,b", "1:[1", "2: a,b", "2:[2", "3: a,b"}},
		"nothing after a BOM":        {traces, []string{"[1\n", "\ufeff a\n[2", "\ufeffb\n"}, []string{"1:[1", "2: a", "2:[2", "3:b"}},
		"no record":                  {traces, []string{"[1\n a", "[2\n"}, []string{"1:[1\n a", "2:[2"}},
		"not the same word each day": {Rules{}, []string{"OK", "OK", "OK"}, []string{"1:OK", "2:OK", "3:OK"}},
		"pieces on stdout and stderr": {Rules{Container: true}, []string{
			stamp + "stdout P a\n" + stamp + "stderr P b\n", stamp + "stdout F c\n", stamp + "stdout F d\n" + stamp + "stderr F e\n",
		}, []string{"1:ac", "1:be", "3:d"}},
		"the rest of a piece": {Rules{Container: true}, []string{stamp + "std", "out F a\n" + stamp + "stdout F b", stamp + "stdout F c\n"}, []string{"1:a", "2:b", "3:c"}},
	} {
		for _, finalsFirst := range []bool{true, false} {
			for _, size := range []int{1, 1000} {
				t.Run(fmt.Sprint(name, finalsFirst, size), func(t *testing.T) {
					l := newRotating(t, c.rules, "")
					for i, file := range c.files {
						for at := 0; at < len(file); at += size {
							l.send(i+1, uint64(at), file[at:min(len(file), at+size)], false)
						}
						if finalsFirst || file == "" {
							l.send(i+1, uint64(len(file)), "", true)
						}
					}
					for i, file := range c.files {
						l.send(i+1, uint64(len(file)), "", true)
					}
					l.expect(c.want...)
				})
			}
		}
	}
}

func TestWhatTheOldFileGainsLater(t *testing.T) {
	l := newRotating(t, Rules{Starts: bracket}, "")
	l.send(1, 0, "[1\n", false)
	l.send(2, 0, " a\n", false)
	l.send(1, 3, " late\n", false)
	l.send(2, 0, " a\n[2\n b", false)
	l.expect("1:[1\n a", "1: late", "2:[2", "2: b")

	// A successor that takes nothing leaves the writer to finish its line.
	l.send(3, 0, "[3\n", false)
	l.send(2, 6, " bc\n", false)
	l.expect("1:[1\n a", "1: late", "2:[2\n bc", "3:[3")

	// Nothing is joined to a file that has been read past its end.
	l.ends[3] = 3
	l.send(3, 3, " late\n", false)
	l.send(4, 0, " d\n", false)
	l.expect("1:[1\n a", "1: late", "2:[2\n bc", "3:[3\n late", "4: d")
}

func TestASuccessorWhoseStateWasLostTakesOverAgain(t *testing.T) {
	l := newRotating(t, Rules{Starts: bracket}, "")
	l.send(1, 0, "[1\n a", false)
	l.send(2, 0, "b\n", false)
	l.send(1, 5, "[late\n", true)
	delete(l.inputs, 2)
	l.send(2, 0, "b\n c\n", false)
	l.expect("1:[1\n ab\n c", "1:[late")
}

func TestAVersionTellsWhereADocumentEndsInItsOwnStream(t *testing.T) {
	l := newRotating(t, Rules{Starts: bracket}, "")
	l.send(1, 0, "[1\n a", false)
	l.send(2, 0, "b\n c\n", false)
	if version := l.benches[1].index[place{"main", 0}].version; OwnLength(version) != 5 || MostCarried(version) != 5 {
		t.Errorf("the version is %#x", version)
	}
	if lead := l.inputs[2].State.Lead(); lead.End != 5 || lead.Links[0] != (Link{chunk.StreamID{1}, 0, 3, 5}) {
		t.Errorf("the lead is %v", lead)
	}
}

func TestOnlyAChunkThatMayGoOnNeedsItsPredecessor(t *testing.T) {
	format := newBench(Rules{Starts: bracket, Rotation: bracketsBegin}, "").format
	for data, want := range map[string]bool{"[1\n a\n": false, " a\n": true, "rest\n": true, "[1": true, "": false} {
		c := &chunkpb.Chunk{Stream: idOf(2), Data: []byte(data), Predecessor: &chunkpb.Predecessor{Stream: idOf(1), End: 9}}
		if _, needed := format.Predecessor(c); needed != want {
			t.Errorf("%q gave %v", data, needed)
		}
		for _, odd := range [][]byte{nil, {1}, idOf(2)} {
			c.Predecessor.Stream = odd
			if _, needed := format.Predecessor(c); needed {
				t.Errorf("%q goes on from %x", data, odd)
			}
		}
	}
}

func FuzzAnyRotationsGiveTheSameEvents(f *testing.F) {
	for i, c := range cases {
		f.Add([]byte(c.file), uint8(i), uint64(i))
	}
	f.Fuzz(func(t *testing.T, log []byte, which uint8, seed uint64) {
		c, random := cases[int(which)%len(cases)], rand.New(rand.NewPCG(seed, 0))
		c.rules.MaxEventSize, c.rules.Rotation = 0, allGoesOn
		whole, l := newBench(c.rules, c.encoding), newRotating(t, c.rules, c.encoding)
		whole.feed(&chunkpb.Chunk{Data: log, Final: true})
		files := cutIntoFiles(whole.format, string(log), random)
		for i, file := range files {
			for next := 0; next < len(file); next = int(l.inputs[i+1].State.Next()) {
				start := max(0, next-random.IntN(8))
				l.send(i+1, uint64(start), file[start:min(len(file), start+1+random.IntN(40))], false)
			}
			if i == len(files)-1 || random.IntN(2) == 0 {
				l.send(i+1, uint64(len(file)), "", true)
			}
		}
		if got, want := l.texts(false), whole.texts(); !slices.Equal(got, want) {
			t.Fatalf("the files %q give\n%q, want\n%q", files, got, want)
		}
	})
}

// cutIntoFiles makes no file that rightly begins anew: with a byte order mark, a header or a whole container piece.
func cutIntoFiles(format Format, log string, random *rand.Rand) (files []string) {
	var decoder Decoder
	firstLine := func(file string) []byte {
		return []byte(file[:cmp.Or(format.Charset.FirstLineEnd([]byte(file)), len(file))])
	}
	for len(files) < 4 && len(log) > 2 {
		at := (2 + random.IntN(len(log)-2)) &^ (format.Charset.Unit() - 1)
		file, line := log[:at], firstLine(log[at:])
		text := string(decoder.text(format, line))
		header := slices.ContainsFunc(append(files, file), func(earlier string) bool {
			return strings.HasPrefix(text, string(decoder.text(format, firstLine(earlier))))
		})
		marked := bytes.HasPrefix(decoder.charset.Decode(format.Charset, line), []byte("\ufeff"))
		piece := format.Container && !strings.HasSuffix(file, "\n") && decoder.piece(line).stream != ""
		if marked || piece || header {
			break
		}
		files, log = append(files, file), log[at:]
	}
	return append(files, log)
}
