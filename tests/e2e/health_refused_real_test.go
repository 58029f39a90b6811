//go:build real

package e2e

import (
	"context"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func TestHealthStaysLiveWhenItsTopicIsLostForGood(t *testing.T) {
	t.Parallel()
	servers := harness.FakeServers(t, false)
	rig := harness.On(t, servers)
	rig.CreateTopic(1)
	var indexers []*harness.Program
	for _, name := range []string{"first", "second"} {
		indexers = append(indexers, rig.Indexer(name, healthRules(healthLayout), harness.WithHTTP).Start())
	}
	awaitPages := func(text string, times int) {
		for _, indexer := range indexers {
			rig.WaitFor(indexer.Name+"'s page to have "+text, func() bool {
				_, page := indexer.Get("/api/fleet")
				return strings.Count(page, text) == times
			})
		}
	}
	awaitPages(`"seen":`, 2)

	servers.FakeKafka.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		servers.FakeKafka.KeepControl()
		response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
		response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: request.(*kmsg.CreateTopicsRequest).Topics[0].Topic, ErrorCode: kerr.PolicyViolation.Code}}
		return response, nil, true
	})
	_, err := rig.Admin().DeleteTopic(context.Background(), rig.Group+"-health")
	rig.Must(err)
	rig.Stream("web-2", "/var/log/a.log", 0).Send(brokenLine + "\n")
	awaitPages(`"failing_sources":1`, 1)

	// With no report to be had, the command asks the engine itself.
	gone := httptest.NewServer(nil)
	gone.Close()
	tool := rig.Indexer("tool", "elasticsearch: {urls: ['"+gone.URL+"']}")
	awaitHealth(rig, tool, "the engine to be missed", func(h groupHealth) bool { return h.Engine.State == "unreachable" })
}
