package deliver

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/ndjson"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

const misfitReason = "a field has another type"

// recorder keeps the source of each document, and refuses those whose text asks for it.
type recorder struct {
	output.Sink
	mu        sync.Mutex
	documents map[document.Address]string
	setAside  []uint64
}

func (*recorder) Encoding() output.Encoding { return ndjson.Encoding{} }

func (r *recorder) Write(_ context.Context, _ *route.Schema, batch *output.Batch) (refusals []output.Refusal, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, op := range batch.Ops {
		lines := slices.Collect(bytes.Lines(batch.Encoded(i, i+1)))
		address, isDelete, ok := ndjson.ParseAction(lines[0])
		source := lines[len(lines)-1]
		_, stored := r.documents[address]
		switch {
		case !ok || address.Index != op.Index || isDelete != stored:
			return nil, fmt.Errorf("unexpected operation on %s: %s", op.Index, lines)
		case isDelete:
			delete(r.documents, address)
		case bytes.Contains(source, []byte("hopeless")):
			refusals = append(refusals, output.Refusal{Op: i})
		case bytes.Contains(source, []byte("awkward")) && !bytes.Contains(source, []byte(misfitReason)):
			refusals = append(refusals, output.Refusal{Op: i, Misfit: true, Reason: misfitReason})
		default:
			r.documents[address] = string(source)
		}
	}
	return refusals, nil
}

func (r *recorder) Put(_ context.Context, letters []*statepb.DeadLetter) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, letter := range letters {
		r.setAside = append(r.setAside, letter.GetDocument().GetSpan().GetOffset())
	}
	return nil
}

// Jobs and bodies pass between all pools, whatever their prefix.
func TestReusedJobsCarryNothingOver(t *testing.T) {
	for seed, prefix := range []string{"", "v2-", "", "other-"} {
		t.Run(prefix, func(t *testing.T) {
			t.Parallel()
			deliverAtRandom(t, rand.New(rand.NewPCG(uint64(seed), 0)), prefix)
		})
	}
}

func deliverAtRandom(t *testing.T, r *rand.Rand, prefix string) {
	got := &recorder{documents: map[document.Address]string{}}
	pool := NewPool(got, got, 64<<10, nil)
	pool.Prefix = prefix
	writer, streams := pool.NewWriter(t.Context(), "logs", 0), []*pipeline.Stream{bind(t, 0, "utf-8"), bind(t, 1, "gb2312")}
	want := &recorder{documents: map[document.Address]string{}}
	for offset := range uint64(2000) {
		stream, text := streams[r.IntN(2)], []string{"plain", "plain \xd6\xd0", "deleted", "awkward", "hopeless", ""}[r.IntN(6)]
		// Read times in two months give two indices.
		span := regroup.Span{Offset: offset, Raw: []byte(text + "\n"), ReadTime: 1.8e12 + r.Int64N(2)*3e9}
		writer.Write(stream, &span)
		fresh := pipeline.NewRenderer()
		_, err := fresh.Parse(t.Context(), stream, &span)
		must(t, err)
		stored := *fresh.Address()
		stored.Index = prefix + stored.Index
		switch text {
		case "":
		case "deleted":
			writer.Delete(stream, *fresh.Address())
		case "hopeless":
			want.setAside = append(want.setAside, offset)
		case "awkward":
			want.documents[stored] = string(fresh.AppendMisfit(nil, misfitReason)) + "\n"
		default:
			want.documents[stored] = string(fresh.AppendDocument(nil)) + "\n"
		}
		if r.IntN(8) == 0 {
			writer.Send()
		}
	}
	must(t, writer.Drain())
	if !maps.Equal(got.documents, want.documents) {
		t.Errorf("the %d documents differ from the %d that were rendered one by one", len(got.documents), len(want.documents))
	}
	slices.Sort(got.setAside)
	if !slices.Equal(got.setAside, want.setAside) {
		t.Errorf("set aside %v; want %v", got.setAside, want.setAside)
	}
}

func bind(t *testing.T, id byte, encoding string) *pipeline.Stream {
	t.Helper()
	rules, err := pipeline.Compile(nil, pipeline.Options{})
	must(t, err)
	origin, err := (&chunkpb.Origin{Host: "web", Source: "app", Path: "/var/log/" + encoding, Encoding: encoding}).MarshalVT()
	must(t, err)
	stream, err := pipeline.Bind(rules, chunk.StreamID{id}, origin)
	must(t, err)
	return stream
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
