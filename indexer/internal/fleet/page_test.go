package fleet

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deadletter"
	"github.com/tailrace-logs/tailrace/proto/fleetpb"
)

func TestOnlyLoopbackSeesTheValueInADeadLettersReason(t *testing.T) {
	storage := &Storage{lastAt: time.Now().Add(time.Hour), last: storageUsage{Letters: []deadletter.Kind{{Reason: "refused: secret"}}}}
	page := NewPage(newFleet(1), storage)
	for client, isShown := range map[string]bool{"127.0.0.1:1": true, "192.0.2.1:1": false} {
		request, reply := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost/api/storage", nil), httptest.NewRecorder()
		request.RemoteAddr = client
		page.ServeHTTP(reply, request)
		if body := reply.Body.String(); !strings.Contains(body, "refused") || strings.Contains(body, "secret") != isShown {
			t.Errorf("%s is given %s", client, body)
		}
	}
}

func TestAPagePastTheEndIsTheLastAndStillNamesTheWorstHost(t *testing.T) {
	f := newFleet(100)
	for i := range 60 {
		f.hear(one, fmt.Sprint("web-", i), 0, &fleetpb.Heartbeat{})
	}
	f.hear(one, "db", 0, &fleetpb.Heartbeat{Problem: "full"})
	view := f.view(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/?q=web&skip=500", nil))
	if view.Skip != hostsPerPage || len(view.Hosts) != 10 || view.Worst[0].Name != "db" {
		t.Errorf("it skips %d, lists %d, and the worst are %+v", view.Skip, len(view.Hosts), view.Worst)
	}
}
