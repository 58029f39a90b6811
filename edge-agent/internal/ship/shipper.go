// Package ship takes the streams of any input to Kafka, in order within each stream, and never gives a chunk up.
//
// An input queues its streams in a Lane, which reads them in turns, under the limits
// on rate and memory, and packs their chunks into a Load. A Courier carries each load
// to the Producer. A shipper and its lanes are guarded by the checkpoint store's mutex.
package ship

import (
	"maps"
	"net"
	"slices"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const (
	maxAddresses     = 4
	minLoad, maxLoad = 64 << 10, 8 << 20
)

// Shipper is what all lanes share under one config.
type Shipper struct {
	config  *settings.Config
	store   *checkpoint.Store
	carry   func(*Load)
	rate    bucket
	sources map[string]*Source
	topics  int
	lanes   int
}

// Source is a configured source, as far as shipping goes.
type Source struct {
	name   string
	origin *chunkpb.Origin // its path and encoding are set for each chunk
	rate   bucket
}

// New makes a shipper that hands its loads to carry, which must not block.
func New(config *settings.Config, store *checkpoint.Store, carry func(*Load)) *Shipper {
	s := &Shipper{
		config: config, store: store, carry: carry, rate: newBucket(config.Limits.Rate),
		sources: map[string]*Source{}, topics: len(config.Topics()),
	}
	ips := addresses()
	for _, source := range config.Sources {
		origin := &chunkpb.Origin{Host: config.Host, Ips: ips, Source: source.Name, Timezone: source.Timezone}
		labels := map[string]string{}
		maps.Copy(labels, config.Labels)
		maps.Copy(labels, source.Labels)
		for _, name := range slices.Sorted(maps.Keys(labels)) {
			origin.Labels = append(origin.Labels, &chunkpb.Label{Name: name, Value: labels[name]})
		}
		s.sources[source.Name] = &Source{name: source.Name, origin: origin, rate: newBucket(source.Rate)}
	}
	return s
}

// Source gives the source of this name. One that is not configured has no rate, and serves only streams with an origin of their own.
func (s *Shipper) Source(name string) *Source {
	if s.sources[name] == nil {
		s.sources[name] = &Source{name: name}
	}
	return s.sources[name]
}

// Origin gives what the streams of a configured source have in common. The caller may change it.
func (s *Source) Origin() *chunkpb.Origin {
	return &chunkpb.Origin{Host: s.origin.Host, Ips: s.origin.Ips, Source: s.name, Labels: s.origin.Labels, Timezone: s.origin.Timezone}
}

// loadSize shares a quarter of the memory limit among the lanes. The rest is for the client's copies, the compressor and archives.
func (s *Shipper) loadSize() int {
	return min(maxLoad, max(minLoad, int(s.config.Limits.Memory)/4/max(s.topics, s.lanes)))
}

func addresses() (ips []string) {
	all, _ := net.InterfaceAddrs() // documents can do without
	for _, address := range all {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() && len(ips) < maxAddresses {
			ips = append(ips, network.IP.String())
		}
	}
	return ips
}
