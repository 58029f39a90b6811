package harness

import (
	"context"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// StartKafka gives the servers an in-process broker.
func (s *Servers) StartKafka(t T, linked bool, options ...kfake.Opt) {
	t.Helper()
	var front net.Listener
	if linked {
		front = Listen(t)
	}
	s.startLinkedKafka(t, front, options...)
}

// startLinkedKafka has the programs reach the broker through a link that listens on front, unless that is nil.
func (s *Servers) startLinkedKafka(t T, front net.Listener, options ...kfake.Opt) {
	t.Helper()
	listener := Listen(t)
	direct := listener.Addr().String()
	s.directBrokers = []string{direct}
	s.useBrokers(direct)
	if front != nil {
		s.KafkaLink = NewLink(t, front, direct)
		s.BrokerLinks = []*Link{s.KafkaLink}
		s.useBrokers(s.KafkaLink.Address())
		listener = advertised{listener, s.KafkaLink.listener.Addr()}
	}
	cluster, err := kfake.NewCluster(append([]kfake.Opt{
		kfake.NumBrokers(1), kfake.GroupMinSessionTimeout(time.Second),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return listener, nil }),
	}, options...)...)
	Must(t, err)
	t.Cleanup(cluster.Close)
	s.FakeKafka = cluster
}

// advertised makes the broker tell its clients another address than its own.
type advertised struct {
	net.Listener
	address net.Addr
}

func (a advertised) Addr() net.Addr { return a.address }

// Kafka gives a client of the rig's brokers, which no fault of KafkaLink touches.
func (r *Rig) Kafka(options ...kgo.Opt) *kgo.Client {
	r.T.Helper()
	client := r.kafkaClient(options)
	r.T.Cleanup(client.Close)
	return client
}

func (r *Rig) kafkaClient(options []kgo.Opt) *kgo.Client {
	r.T.Helper()
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		// The in-process broker has one listener, so it tells every client of its link.
		if i := slices.Index(r.Brokers, address); i >= 0 {
			address = r.directBrokers[i]
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(r.directBrokers...), kgo.Dialer(dial), kgo.DefaultProduceTopic(r.Topic),
		kgo.MetadataMinAge(100 * time.Millisecond), kgo.DisableClientMetrics(),
	}, options...)...)
	r.Must(err)
	return client
}

// Admin is Kafka, for topics, groups and offsets.
func (r *Rig) Admin() *kadm.Client {
	r.adminOnce.Do(func() { r.admin = kadm.NewClient(r.Kafka(kgo.MetadataMinAge(10 * time.Millisecond))) })
	return r.admin
}

// deleteTopics deletes each topic whose name begins like the rig's.
func (r *Rig) deleteTopics() {
	client := r.kafkaClient(nil)
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	admin := kadm.NewClient(client)
	topics, _ := admin.ListTopics(ctx) // what stays behind harms no other test
	for _, name := range topics.Names() {
		if strings.HasPrefix(name, r.Prefix) {
			_, _ = admin.DeleteTopics(ctx, name)
		}
	}
}
