package syslog

import (
	"net/netip"
	"sync"
)

// connectionTable limits the number of connections. When it is full, the address that has the most gives up
// its least active one, so that a sender that opens connections without end shuts nobody else out.
type connectionTable struct {
	places chan struct{}

	mu sync.Mutex
	// byAddress has the connections that have not been evicted.
	byAddress map[netip.Addr]map[*connection]bool
}

func newConnectionTable(limit int) *connectionTable {
	return &connectionTable{places: make(chan struct{}, limit), byAddress: map[netip.Addr]map[*connection]bool{}}
}

// add takes a free place, or calls evict and waits for one.
func (t *connectionTable) add(c *connection, evict func(*connection)) {
	select {
	case t.places <- struct{}{}:
	default:
		if victim := t.choose(); victim != nil {
			t.forget(victim)
			evict(victim)
		}
		t.places <- struct{}{}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	address := c.sender.Addr()
	if t.byAddress[address] == nil {
		t.byAddress[address] = map[*connection]bool{}
	}
	t.byAddress[address][c] = true
}

func (t *connectionTable) remove(c *connection) {
	t.forget(c)
	<-t.places
}

func (t *connectionTable) forget(c *connection) {
	t.mu.Lock()
	defer t.mu.Unlock()
	address := c.sender.Addr()
	delete(t.byAddress[address], c)
	if len(t.byAddress[address]) == 0 {
		delete(t.byAddress, address)
	}
}

func (t *connectionTable) choose() (victim *connection) {
	t.mu.Lock()
	defer t.mu.Unlock()
	most := 0
	for _, connections := range t.byAddress {
		most = max(most, len(connections))
	}
	for _, connections := range t.byAddress {
		if len(connections) < most {
			continue
		}
		for c := range connections {
			if victim == nil || c.active.Load() < victim.active.Load() {
				victim = c
			}
		}
	}
	return victim
}
