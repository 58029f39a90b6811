package elastic

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
)

// scrolling is a rig whose engine keeps count of its open scrolls.
type scrolling struct {
	*rig
	// hits is the size of each result, which is at most one full page.
	hits atomic.Int64
	// refusing forbids clearing. partial makes the next search fail on a shard.
	refusing, partial atomic.Bool
	// onOpen runs between the opening of a scroll and the answer that tells its id.
	onOpen func()

	mu     sync.Mutex
	opened int
	open   map[string]bool
}

func newScrolling(t *testing.T, hits int64) *scrolling {
	s := &scrolling{rig: newRig(t), open: map[string]bool{}, onOpen: func() {}}
	s.hits.Store(hits)
	s.engine.OnRequest(func(w http.ResponseWriter, request *http.Request) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch {
		case request.URL.Path == "/app-1/_search":
			s.answerSearch(w, request)
		case request.URL.Path != "/_search/scroll":
			return false
		case request.Method == http.MethodDelete:
			s.answerClear(w, request)
		default:
			fmt.Fprint(w, `{"_shards":{"failed":0},"hits":{"hits":[]}}`)
		}
		return true
	})
	return s
}

func (s *scrolling) answerSearch(w http.ResponseWriter, request *http.Request) {
	id := ""
	if request.URL.Query().Has("scroll") {
		s.opened++
		id = fmt.Sprint("scroll-", s.opened)
		s.open[id] = true
		s.onOpen()
	}
	hits := strings.TrimSuffix(strings.Repeat(`{"_id":"x"},`, int(s.hits.Load())), ",")
	fmt.Fprintf(w, `{"_scroll_id":%q,"timed_out":%t,"_shards":{"failed":0},"hits":{"hits":[%s]}}`, id, s.partial.Swap(false), hits)
}

func (s *scrolling) answerClear(w http.ResponseWriter, request *http.Request) {
	if s.refusing.Load() {
		http.Error(w, `{"error":{"type":"security_exception","reason":"no permissions for [indices:data/read/scroll/clear]"}}`, http.StatusForbidden)
		return
	}
	var body json.RawMessage
	_ = json.NewDecoder(request.Body).Decode(&body)
	before := len(s.open)
	for id := range s.open {
		if strings.Contains(string(body), `"`+id+`"`) {
			delete(s.open, id)
		}
	}
	if len(s.open) == before {
		w.WriteHeader(http.StatusNotFound)
	}
	fmt.Fprintf(w, `{"succeeded":true,"num_freed":%d}`, before-len(s.open))
}

func (s *scrolling) read(ctx context.Context, visit func() error) error {
	seen := int64(0)
	err := s.Read(ctx, output.Query{Indices: []string{"app-1"}, Sources: true}, func(page []output.Document) error {
		seen += int64(len(page))
		return visit()
	})
	if err == nil && seen != s.hits.Load() {
		return fmt.Errorf("read %d documents of %d", seen, s.hits.Load())
	}
	return err
}

func (s *scrolling) expectOpen(want int) {
	s.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.open) != want || s.opened == 0 {
		s.Errorf("%d of %d scrolls are open, not %d", len(s.open), s.opened, want)
	}
}

func goOn() error { return nil }

func TestAScrollIsClearedHoweverItsReadEnds(t *testing.T) {
	t.Parallel()
	for name, read := range map[string]func(s *scrolling, ctx context.Context, interrupt func()) error{
		"the visit fails": func(s *scrolling, ctx context.Context, _ func()) error {
			return s.read(ctx, func() error { return errors.New("no room") })
		},
		"interrupted between pages": func(s *scrolling, ctx context.Context, interrupt func()) error {
			return s.read(ctx, func() error { interrupt(); return nil })
		},
		"interrupted before the id is known": func(s *scrolling, ctx context.Context, interrupt func()) error {
			s.onOpen = interrupt
			return s.read(ctx, goOn)
		},
		"the first page is partial": func(s *scrolling, ctx context.Context, _ func()) error {
			s.partial.Store(true)
			return s.read(ctx, goOn)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScrolling(t, pageWithSources)
			ctx, interrupt := context.WithCancel(s.ctx())
			defer interrupt()
			if read(s, ctx, interrupt) == nil {
				t.Error("the read gave no error")
			}
			s.expectOpen(0)
		})
	}
}

func TestShortReadsOpenNoScrollOnceClearingIsRefused(t *testing.T) {
	s := newScrolling(t, 3)
	s.refusing.Store(true)
	for range 600 {
		s.must(s.read(s.ctx(), goOn))
	}
	s.expectOpen(1)
	s.expectLogged(1, "indices:data/read/scroll/clear")
}

func TestLongReadsWaitRatherThanPileUpScrolls(t *testing.T) {
	s := newScrolling(t, pageWithSources)
	s.refusing.Store(true)
	for range mostUncleared {
		s.must(s.read(s.ctx(), goOn))
	}
	ctx, done := s.ctx(), make(chan error, 1)
	go func() { done <- s.read(ctx, goOn) }()
	s.waitForAlert("indices:data/read/scroll/clear")
	s.expectOpen(mostUncleared)

	s.refusing.Store(false)
	s.must(<-done)
	s.expectOpen(0)
	s.must(s.outages.Err())
}

func TestAScrollThatHasExpiredCountsAsCleared(t *testing.T) {
	s := newScrolling(t, 3)
	s.onOpen = func() { clear(s.open) }
	s.must(s.read(s.ctx(), goOn))
	if left := s.scrolls.uncleared.ids(); len(left) > 0 {
		t.Errorf("%v are still to be cleared", left)
	}
}
