package deadletter

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/twmb/franz-go/pkg/kfake"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tailrace-logs/tailrace/internal/kafkaclient"
	"github.com/tailrace-logs/tailrace/internal/outage"
	"github.com/tailrace-logs/tailrace/proto/statepb"
)

func TestAFloodOfLettersIsCountedAndLoggedOnce(t *testing.T) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	core, logs := observer.New(zap.WarnLevel)
	topic, err := Open(&kafkaclient.Connection{Brokers: broker.ListenAddrs()}, "letters", zap.New(core), outage.NewTracker(zap.NewNop()), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer topic.Close()
	for range 5 {
		if err := topic.Put(t.Context(), []*statepb.DeadLetter{{Reason: "closed"}, {Reason: "closed"}}); err != nil {
			t.Fatal(err)
		}
	}
	if counted := testutil.ToFloat64(topic.count); counted != 10 || logs.Len() != 1 {
		t.Errorf("counted %v, and logged %v", counted, logs.All())
	}
}
