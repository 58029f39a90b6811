//go:build real

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// watched is a rig whose indexer reaches the engine through a proxy that notes each refusal.
// With ENGINE=opensearch2 the indexer has the manual's role and nothing else.
type watched struct {
	*harness.Rig
	indexer *harness.Program
	// refused holds the requests that the engine answered with 403.
	refused sync.Map
	// onScroll is called while the answer that opens a scroll on the logs is on its way.
	onScroll atomic.Pointer[func()]
	// forbidClearing makes the proxy answer as the engine does to a role that may not clear scrolls.
	forbidClearing atomic.Bool
}

// newWatched has the lines "a" and "b" indexed, in an index of two shards.
func newWatched(t *testing.T) (*watched, *harness.Stream) {
	w := &watched{Rig: harness.New(t)}
	engine, err := url.Parse(w.EngineURL)
	w.Must(err)
	proxy := httputil.NewSingleHostReverseProxy(engine)
	proxy.ErrorHandler = func(reply http.ResponseWriter, _ *http.Request, _ error) { reply.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(response *http.Response) error {
		target := response.Request.URL
		if response.StatusCode == http.StatusForbidden {
			w.refused.Store(response.Request.Method+" "+target.Path, true)
		}
		if hook := w.onScroll.Load(); hook != nil && target.Query().Has("scroll") && strings.Contains(target.Path, w.Prefix+"-") {
			(*hook)()
		}
		return nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if w.forbidClearing.Load() && request.Method == http.MethodDelete && request.URL.Path == "/_search/scroll" {
			http.Error(reply, `{"error":{"type":"security_exception","reason":"no permissions"}}`, http.StatusForbidden)
			return
		}
		proxy.ServeHTTP(reply, request)
	}))
	t.Cleanup(server.Close)

	w.CreateTopic(1)
	w.indexer = w.Indexer("watched", quickGroup, "pipelines: [{"+longAgo+"}]", fmt.Sprintf("elasticsearch: {urls: [%q], shards: 2}", server.URL))
	stream := w.Stream("web-1", "/a.log", 0)
	stream.Send("a\n", "b\n")
	w.indexer.Once()
	return w, stream
}

func (w *watched) run(line string) string {
	w.T.Helper()
	return w.indexer.Succeeds(append(strings.Fields(line), "-c", "$CONFIG")...)
}

// openScrolls counts one for each shard that a scroll holds, in any of the rig's indices.
func (w *watched) openScrolls() int {
	var stats struct {
		All struct {
			Total struct {
				Search struct {
					Scrolls int `json:"scroll_current"`
				}
			}
		} `json:"_all"`
	}
	w.Request(http.MethodGet, "/*$PREFIX*/_stats/search?expand_wildcards=open,hidden", "", &stats)
	return stats.All.Total.Search.Scrolls
}

func TestTheManualsRoleIsRefusedNothingByAnyCommand(t *testing.T) {
	t.Parallel()
	w, stream := newWatched(t)
	w.Request(http.MethodPut, "/$PREFIX-*/_settings", `{"index.blocks.write":true}`, nil)
	stream.Send("set aside\n")
	w.indexer.Once()
	w.Request(http.MethodPut, "/$PREFIX-*/_settings", `{"index.blocks.write":null}`, nil)
	wantPrinted(t, w.run("dead-letters list"), "cluster_block_exception")
	wantPrinted(t, w.run("dead-letters retry"), "Settled 1 letter")

	w.indexer.Start()
	for _, line := range []string{
		"check --connect", "cat", "verify", "replay --in-place",
		"replay --prefix v3-", "replay --prefix v3- --discard",
		"replay --prefix v2-", "verify --prefix v2-", "promote --prefix v2-", "promote --prefix v2- --undo",
		"replay --prefix v4-", "promote --prefix v4-", "promote --prefix v4- --delete-old",
	} {
		w.run(line)
	}
	stream.Send("after the promote\n")
	w.WaitForMessages("a", "b", "set aside", "after the promote")
	w.run("verify")
	w.indexer.Stop()
	for request := range w.refused.Range {
		t.Errorf("the engine refused %s", request)
	}
	w.WaitFor("every scroll to be cleared", func() bool { return w.openScrolls() == 0 })
}

func TestAnInterruptedCommandLeavesNoScrollOpen(t *testing.T) {
	t.Parallel()
	w, _ := newWatched(t)
	opened, interrupted := make(chan struct{}), make(chan struct{})
	w.onScroll.Store(new(sync.OnceFunc(func() {
		close(opened)
		<-interrupted
	})))
	release := sync.OnceFunc(func() { close(interrupted) })
	defer release()
	w.indexer.Launch("verify", "-c", w.indexer.Config)
	w.WaitFor("verify to open a scroll", func() bool {
		select {
		case <-opened:
			return w.openScrolls() > 0
		default:
			return false
		}
	})
	w.indexer.Signal(os.Interrupt)
	release()
	_ = w.indexer.Wait() // it may have been quick enough to finish
	w.WaitFor("the scroll to be cleared", func() bool { return w.openScrolls() == 0 })
}

func TestARoleThatMayNotClearScrollsLeavesOneOpenAndSaysSo(t *testing.T) {
	t.Parallel()
	w, _ := newWatched(t)
	for host := range 20 {
		w.Stream(fmt.Sprint("web-", host), "/b.log", 0).Send("c\n")
	}
	w.indexer.Once()
	w.run("replay --prefix v2-")
	w.forbidClearing.Store(true)
	_, stderr, err := w.indexer.Command("promote", "-c", w.indexer.Config, "--prefix", "v2-")
	w.Must(err)
	wantPrinted(t, stderr, "indices:data/read/scroll/clear")
	if open := w.openScrolls(); open > 2 {
		t.Errorf("%d shards are held by scrolls; want those of one", open)
	}
}
