package harness

import (
	"net"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tailrace-logs/tailrace/testdoubles/fakeengine"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

// Servers says where a rig's broker and engine are.
type Servers struct {
	// Brokers and EngineURL are what the programs are told. Broker is the first of Brokers.
	Brokers           []string
	Broker, EngineURL string
	// KafkaLink and EngineLink, if set, stand between the programs and the servers.
	KafkaLink, EngineLink *Link
	// BrokerLinks each stand before one of the Brokers, while a fault of KafkaLink strikes them all.
	BrokerLinks []*Link
	// FakeKafka and FakeEngine are nil on real servers.
	FakeKafka  *kfake.Cluster
	FakeEngine *fakeengine.Engine

	directBrokers []string
	directEngine  string
	// adminLogin is who the harness is to the engine, and indexerLogin who the programs are.
	adminLogin, indexerLogin servers.Login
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
	s.StartEngine(t)
	if linked {
		s.linkEngine(t)
	}
	return s
}

// StartEngine gives the servers an in-process engine.
func (s *Servers) StartEngine(t T) {
	engine := fakeengine.New()
	server := httptest.NewServer(engine)
	t.Cleanup(server.Close)
	s.UseEngine(server.URL)
	s.FakeEngine = engine
}

// RealServers uses a set that is up.
func RealServers(t T, set servers.Set, linked bool) Servers {
	t.Helper()
	return realServers(t, set, set, linked)
}

// realServers uses the brokers of one set and the engine of another.
func realServers(t T, kafka, search servers.Set, linked bool) (s Servers) {
	t.Helper()
	for _, broker := range kafka.Cluster() {
		mustListen(t, kafka, broker.Server)
		s.directBrokers = append(s.directBrokers, broker.Address)
	}
	s.useBrokers(s.directBrokers...)
	mustListen(t, search, search.Search())
	s.UseEngine(search.Search().URL())
	if search.Engine == servers.OpenSearch2 {
		s.adminLogin, s.indexerLogin = search.Admin(), search.Indexer()
		s.defineRole(t)
	}
	if linked {
		s.linkBrokers(t, kafka.Cluster())
		s.linkEngine(t)
	}
	return s
}

func mustListen(t T, set servers.Set, server *servers.Server) {
	t.Helper()
	if !server.Listening() {
		t.Fatalf("%s does not listen on %s; start it with: make up PORTS=%d ENGINE=%s BROKERS=%d", server.Name, server.Address, set.Ports, set.Engine, len(set.Cluster()))
	}
}

func (s *Servers) useBrokers(addresses ...string) { s.Brokers, s.Broker = addresses, addresses[0] }

// linkBrokers leads each broker's connections through KafkaLink, and then through a link of its own.
// A single broker needs only the one link.
func (s *Servers) linkBrokers(t T, brokers []*servers.Broker) {
	t.Helper()
	var addresses []string
	for _, broker := range brokers {
		target := broker.ProxyTarget
		if len(brokers) > 1 {
			own := NewLink(t, Listen(t), target)
			s.BrokerLinks, target = append(s.BrokerLinks, own), own.Address()
		}
		listener := listenWhenFree(t, broker.ProxyAddress)
		if s.KafkaLink == nil {
			s.KafkaLink = NewLink(t, listener, target)
		} else {
			s.KafkaLink.route(t, listener, target)
		}
		addresses = append(addresses, broker.ProxyAddress)
	}
	if len(brokers) == 1 {
		s.BrokerLinks = []*Link{s.KafkaLink}
	}
	s.useBrokers(addresses...)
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
