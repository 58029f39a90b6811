package harness

import (
	"net"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tailrace-logs/tailrace/internal/fakeengine"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

// Servers says where a rig's broker and engine are.
type Servers struct {
	// Broker and EngineURL are what the programs are told.
	Broker, EngineURL string
	// KafkaLink and EngineLink, if set, stand between the programs and the servers.
	KafkaLink, EngineLink *Link
	// FakeKafka and FakeEngine are nil on real servers.
	FakeKafka  *kfake.Cluster
	FakeEngine *fakeengine.Engine

	directBroker, directEngine string
}

func defaultServers(t T, linked bool) Servers {
	t.Helper()
	if Real {
		return RealServers(t, servers.FromEnvironment(), linked)
	}
	return FakeServers(t, linked)
}

// FakeServers starts a broker and an engine in this process.
func FakeServers(t T, linked bool) (s Servers) {
	t.Helper()
	s.StartKafka(t, linked)
	engine := fakeengine.New()
	server := httptest.NewServer(engine)
	t.Cleanup(server.Close)
	s.UseEngine(server.URL)
	s.FakeEngine = engine
	if linked {
		s.linkEngine(t)
	}
	return s
}

// RealServers uses a set that is up.
func RealServers(t T, set servers.Set, linked bool) Servers {
	t.Helper()
	kafka, engine := set.Kafka(), set.Search()
	for _, server := range []*servers.Server{kafka, engine} {
		if !server.Listening() {
			t.Fatalf("%s does not listen on %s; start it with: make up PORTS=%d ENGINE=%s", server.Name, server.Address, set.Ports, set.Engine)
		}
	}
	s := Servers{Broker: kafka.Address, directBroker: kafka.Address}
	s.UseEngine(engine.URL())
	if linked {
		address, target := set.KafkaProxy()
		s.KafkaLink = NewLink(t, listenWhenFree(t, address), target)
		s.Broker = address
		s.linkEngine(t)
	}
	return s
}

// UseEngine points the servers at an engine that runs already.
func (s *Servers) UseEngine(url string) { s.EngineURL, s.directEngine, s.FakeEngine = url, url, nil }

func (s *Servers) linkEngine(t T) {
	s.EngineLink = NewLink(t, Listen(t), strings.TrimPrefix(s.directEngine, "http://"))
	s.EngineURL = "http://" + s.EngineLink.Address()
}

// Listen takes a free port on loopback, until the test ends.
func Listen(t T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() }) // which also keeps the garbage collector from closing it
	return listener
}

// listenWhenFree waits for the test that has the port.
func listenWhenFree(t T, address string) net.Listener {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		listener, err := net.Listen("tcp", address)
		if err == nil {
			return listener
		}
		if time.Now().After(deadline) {
			t.Fatalf("%v", err)
		}
	}
}

// deleteData tidies the servers of `make up`. An engine beside a fake broker is the user's own.
func (r *Rig) deleteData() {
	if r.FakeKafka == nil {
		r.deleteTopics()
		r.deleteIndices()
	}
}

// DirectEngine is the engine's URL past EngineLink.
func (s *Servers) DirectEngine() string { return s.directEngine }
