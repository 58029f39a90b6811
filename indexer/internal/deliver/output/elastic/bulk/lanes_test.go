package bulk

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/ndjson"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

// heldQueue is a queue whose requests are answered only when the test says so.
type heldQueue struct {
	*testing.T
	queue *queue

	mu       sync.Mutex
	requests []heldRequest // oldest first
}

type heldRequest struct {
	*request
	answer chan response
}

func withHeldQueue(t *testing.T, test func(*heldQueue)) {
	synctest.Test(t, func(t *testing.T) {
		s := &heldQueue{T: t}
		s.queue = newQueue(DefaultConfig(), func(ctx context.Context, r *request) response {
			held := heldRequest{r, make(chan response)}
			s.mu.Lock()
			s.requests = append(s.requests, held)
			s.mu.Unlock()
			select {
			case answer := <-held.answer:
				return answer
			case <-ctx.Done():
				return response{failure: client.Canceled}
			}
		}, newMetrics(nil))
		test(s)
	})
}

// send queues so many documents of 1 KiB, and lets any wait for company pass.
func (s *heldQueue) send(sender string, documents int, l lane) {
	batch := &output.Batch{Encoding: ndjson.Encoding{}, Sender: sender}
	for range documents {
		batch.Write(&document.Address{Index: "app"}, func(dst []byte) []byte { return append(dst, make([]byte, 1<<10)...) })
	}
	go s.queue.send(s.Context(), batch, []span{{0, documents}}, l)
	time.Sleep(time.Second)
}

func (s *heldQueue) answer(i int, answer response) {
	s.mu.Lock()
	held := s.requests[i]
	s.requests = slices.Delete(s.requests, i, i+1)
	s.mu.Unlock()
	held.answer <- answer
	time.Sleep(time.Second)
}

// expect takes the senders of each request in flight, joined by +.
func (s *heldQueue) expect(want ...string) {
	s.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	var got []string
	for _, r := range s.requests {
		var names []string
		for _, p := range r.pieces {
			names = append(names, p.job.batch.Sender)
		}
		got = append(got, strings.Join(slices.Compact(names), "+"))
	}
	if !slices.Equal(got, want) {
		s.Fatalf("in flight are %q, not %q", got, want)
	}
}

func TestQuietSendersAndStateDoNotWaitBehindAFlood(t *testing.T) {
	withHeldQueue(t, func(s *heldQueue) {
		s.send("flood", 10_000, lane{})
		s.send("flood", 1, lane{})
		s.send("", 2000, lane{state: true})
		s.send("quiet", 1, lane{})
		s.send("", 1, lane{state: true})
		s.expect("flood", "flood", "flood", "flood", "quiet", "")
		if r := s.requests[5]; r.ops != 1 {
			s.Fatalf("the small state shares its request with %d others", r.ops-1)
		}
	})
}

func TestBusySendersGetEqualPlaces(t *testing.T) {
	withHeldQueue(t, func(s *heldQueue) {
		s.send("first", 10_000, lane{})
		s.send("second", 10_000, lane{})
		for range 2 {
			s.answer(0, response{})
		}
		s.expect("first", "first", "second", "second")
		for range 2 {
			s.answer(0, response{})
		}
		s.expect("second", "second", "first", "first")
	})
}

func TestAQuietSenderWhoseRequestHangsTakesOnePlace(t *testing.T) {
	withHeldQueue(t, func(s *heldQueue) {
		for range 10 {
			s.send("hung", 1, lane{})
		}
		s.send("quiet", 1, lane{})
		s.expect("hung", "quiet")
	})
}

func TestRetriesLeaveHalfOfThePlaces(t *testing.T) {
	withHeldQueue(t, func(s *heldQueue) {
		s.send("stuck", 10_000, lane{retried: true})
		s.send("busy", 10_000, lane{})
		s.expect("stuck", "stuck", "busy", "busy")
	})
}

func TestAFailingSendersNewWritesGoWithTheRetriesUntilOneSucceeds(t *testing.T) {
	withHeldQueue(t, func(s *heldQueue) {
		s.send("stuck", 1, lane{})
		j := s.requests[0].pieces[0].job
		s.answer(0, response{outcomes: map[*job]*outcome{j: {failures: []failedSpan{{span{0, 1}, &client.Failure{}}}}}})
		for _, retried := range []bool{true, false} {
			s.send("stuck", 1, lane{})
			if s.requests[0].retried != retried {
				s.Fatalf("the request is in the lane %+v", s.requests[0].lane)
			}
			s.answer(0, response{})
		}
		if left := *j.sender; left != (sender{}) {
			s.Fatalf("an idle sender is counted as %+v", left)
		}
	})
}
