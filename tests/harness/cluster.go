package harness

import (
	"context"
	"strings"

	"github.com/tailrace-logs/tailrace/tests/servers"
)

// ClusterRig is a rig on three real brokers that are its alone, and on the engine of `make up`.
// Its programs reach them through KafkaLink, BrokerLinks and EngineLink.
type ClusterRig struct {
	*Rig
	// Set holds the brokers, whose IDs are 1, 2 and 3.
	Set servers.Set
}

// NewCluster takes its turn on the spare brokers. Each setting is a line of their server.properties.
//
// The brokers stay up for the next test until `make down`, so a test may leave some killed but must
// undo a cluster-wide change of config. Other settings than the last test's cost a start from nothing.
func NewCluster(t T, settings ...string) *ClusterRig {
	t.Helper()
	usual := servers.FromEnvironment()
	spare := usual.Spare()
	spare.BrokerSettings = strings.Join(settings, "\n")
	turn := listenWhenFree(t, spare.Turn())
	t.Cleanup(func() { _ = turn.Close() })
	if !spare.BrokersFit() {
		Must(t, spare.Delete())
	}
	Must(t, spare.StartBrokers(context.Background()))
	return &ClusterRig{Rig: On(t, realServers(t, spare, usual, true)), Set: spare}
}

// KillBroker ends a broker as a crash would. With two away, the cluster has no controller.
func (r *ClusterRig) KillBroker(id int32) {
	r.T.Helper()
	r.Must(r.Set.Broker(id).Kill())
}

// StartBroker starts a killed broker on its data. Another must be running.
func (r *ClusterRig) StartBroker(id int32) {
	r.T.Helper()
	r.Must(r.Set.Broker(id).Start(context.Background()))
}

// StartBrokers starts every killed broker.
func (r *ClusterRig) StartBrokers() {
	r.T.Helper()
	r.Must(r.Set.StartBrokers(context.Background()))
}
