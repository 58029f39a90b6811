package regroup

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

func TestAReplayNotesWhereEachUnseenWriterComesBack(t *testing.T) {
	keeps := func(e *Event) bool { return !strings.Contains(string(e.Text), "dropped") }
	format := recordBench(Rules{Starts: unindented, Keeps: keeps, MaxEventSize: 200}).format
	feeder := Feeder[*Format]{
		Bind:     func(chunk.StreamID, []byte) (*Format, error) { return &format, nil },
		Describe: func(f *Format) ([]byte, Format) { return nil, *f },
		Join: func(_ context.Context, f *Format, c *chunkpb.Chunk) (Start, bool, error) {
			return StartPolicy{}.Start(*f, c)
		},
		Former:    func(context.Context, *Format, int64) (*Rules, error) { return format.Rules, nil },
		Misjoined: func(context.Context, *Format) error { return nil },
		Write:     func(*Format, *Span) error { return nil },
	}
	var in Input[*Format]
	var want []uint64
	offset := uint64(1000)
	for _, line := range []string{"1|a|doubtful", "1|a| more", "1|b|dropped", "1|c| doubtful, dropped", "1|b|next", "1|c|next"} {
		_, err := feeder.Feed(t.Context(), &in, &chunkpb.Chunk{Stream: []byte("twelve bytes"), Offset: offset, Data: []byte(line + "\n")})
		if err == nil {
			in.State, err = Restore(in.State.Snapshot())
		}
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(line, "doubtful") {
			want = append(want, offset)
		}
		offset += uint64(len(line)) + 1
	}
	if got := in.State.Doubtful(); !slices.Equal(got, want) {
		t.Errorf("the doubtful offsets are %v, want %v", got, want)
	}
}
