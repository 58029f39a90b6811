package elastic

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
)

const (
	// Sources may be a megabyte each.
	pageWithSources = 1000
	pageOfIDs       = 10_000
	// scrollLasts has to cover a visit that waits for a busy cluster. The engine lets nobody shorten it later.
	scrollLasts = 10 * time.Minute
	// mostUncleared leaves room for other users: a node allows 500 open scrolls, and each shard counts as one.
	mostUncleared = 10
	// scrollGrace is how long an interrupted read still waits to learn its scroll's id, and then to clear it.
	scrollGrace = 5 * time.Second

	allowClearScroll = "give the user's role the cluster permission indices:data/read/scroll/clear, as docs/security.md shows"
)

// scrolls reads results of any size through the scroll API, and clears each scroll after use.
type scrolls struct {
	*cluster
	uncleared unclearedScrolls
}

// read passes the hits of a query to visit, a page at a time.
func (s *scrolls) read(ctx context.Context, indices []string, query object, sources bool, visit func([]output.Document) error) error {
	size := pageOfIDs
	if sources {
		size = pageWithSources
	}
	body := object{"size": size, "sort": "_doc", "version": true, "_source": sources, "query": query}
	var p page
	if err := s.client.RetryTransient(ctx, func() *client.Failure { return s.firstPage(ctx, &p, indices, body, size) }); err != nil {
		return err
	}
	id := p.scrollID
	defer func() { s.clear(ctx, id) }()
	for len(p.hits) > 0 {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := visit(p.hits); err != nil || len(p.hits) < size {
			return err
		}
		// A page whose answer was lost cannot be asked for again.
		f := p.fetch(ctx, s.client, esapi.ScrollRequest{Body: client.JSON(object{"scroll_id": id}), Scroll: scrollLasts})
		id = cmp.Or(p.scrollID, id)
		if f != nil {
			return cmp.Or(context.Cause(ctx), fmt.Errorf("reading %v broke off (%w); run the command again", indices, f))
		}
	}
	return nil
}

// firstPage opens a scroll. While earlier ones could not be cleared, it opens none for a result that fits one page.
func (s *scrolls) firstPage(ctx context.Context, p *page, indices []string, body object, size int) *client.Failure {
	search := func(scroll time.Duration) esapi.Request {
		return esapi.SearchRequest{Index: client.EscapeAll(indices), Body: client.JSON(body), Scroll: scroll, AllowPartialSearchResults: new(false)}
	}
	if ctx.Err() != nil {
		return client.Canceled
	}
	if len(s.uncleared.ids()) > 0 {
		if f := p.fetch(ctx, s.client, search(0)); f != nil || len(p.hits) < size {
			return f
		}
		f := s.clearUncleared(ctx)
		if open := len(s.uncleared.ids()); f != nil && open >= mostUncleared {
			return &client.Failure{Class: client.Busy, Subject: "A further scroll", Remedy: "wait for them to expire, or " + allowClearScroll,
				Reason: fmt.Sprintf("%d scrolls could not be cleared (%s)", open, f.Reason)}
		}
	}
	lingering, cancel := withGrace(ctx)
	defer cancel()
	f := p.fetch(lingering, s.client, search(scrollLasts))
	if f != nil {
		s.clear(ctx, p.scrollID) // a partial answer has one too
	}
	return f
}

// clear frees a scroll, even after ctx has ended. If it cannot, the next read tries again.
func (s *scrolls) clear(ctx context.Context, id string) {
	if id == "" {
		return
	}
	ctx, cancel := withGrace(ctx)
	defer cancel()
	f := s.client.Do(ctx, clearScrolls{id}, nil)
	if f == nil {
		_ = s.clearUncleared(ctx) // they stay on the list if this fails
		return
	}
	s.uncleared.add(id)
	if f.HasType("security_exception") {
		s.warn(fmt.Sprintf("%s does not let this user clear a scroll, so each stays open for %v and long reads may have to wait; %s", s.client.Name, scrollLasts, allowClearScroll))
	}
}

func (s *scrolls) clearUncleared(ctx context.Context) *client.Failure {
	ids := s.uncleared.ids()
	if len(ids) == 0 {
		return nil
	}
	f := s.client.Do(ctx, clearScrolls(ids), nil)
	if f == nil {
		s.uncleared.remove(ids)
	}
	return f
}

// withGrace gives a context that ends scrollGrace after ctx does.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(scrollGrace, cancel) })
	return lingering, func() {
		stop()
		cancel()
	}
}

// clearScrolls is the request to clear the scrolls with these ids.
type clearScrolls []string

// Do takes the engine's 404 for a success, since it means that the scrolls are gone already.
func (ids clearScrolls) Do(ctx context.Context, transport esapi.Transport) (*esapi.Response, error) {
	response, err := esapi.ClearScrollRequest{Body: client.JSON(object{"scroll_id": ids})}.Do(ctx, transport)
	if err == nil && response.StatusCode == http.StatusNotFound {
		response.StatusCode = http.StatusOK
	}
	return response, err
}

// unclearedScrolls are those that no read needs any more, and that the engine still keeps.
type unclearedScrolls struct {
	mu      sync.Mutex
	expires map[string]time.Time
}

func (u *unclearedScrolls) add(id string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.expires == nil {
		u.expires = map[string]time.Time{}
	}
	u.expires[id] = time.Now().Add(scrollLasts)
}

func (u *unclearedScrolls) remove(ids []string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, id := range ids {
		delete(u.expires, id)
	}
}

func (u *unclearedScrolls) ids() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.DeleteFunc(u.expires, func(_ string, expires time.Time) bool { return time.Now().After(expires) })
	return slices.Collect(maps.Keys(u.expires))
}
