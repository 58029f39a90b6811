package syslog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/queue"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/format/record"
)

// ErrTaken means that some program listens at the address, which may be the running agent.
var ErrTaken = errors.New("the port is taken")

// port is one of a source's listeners.
type port struct {
	transport record.Transport
	address   string
}

func portsOf(config *settings.Syslog) []port {
	ports := []port{{record.UDP, config.UDP}, {record.TCP, config.TCP}}
	if config.TLS != nil {
		ports = append(ports, port{record.TLS, config.TLS.Address})
	}
	return slices.DeleteFunc(ports, func(p port) bool { return p.address == "" })
}

// open gives a *net.UDPConn or a *net.TCPListener.
func (p port) open() (socket io.Closer, err error) {
	var config net.ListenConfig
	if p.transport == record.UDP {
		socket, err = config.ListenPacket(context.Background(), "udp", p.address)
	} else {
		socket, err = config.Listen(context.Background(), "tcp", p.address)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen for syslog over %s at %s: %w", p.transport, p.address, explain(err))
	}
	return socket, nil
}

func addressOf(socket io.Closer) net.Addr {
	if listener, ok := socket.(net.Listener); ok {
		return listener.Addr()
	}
	return socket.(net.PacketConn).LocalAddr()
}

func explain(err error) error {
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("%w; stop the program that has it (`ss -tulnp` names it), or choose another", ErrTaken)
	case errors.Is(err, os.ErrPermission):
		return errors.New("this user may not use the port; choose one above 1023, such as 5514, or give the agent CAP_NET_BIND_SERVICE")
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return errors.New("this host has no such address; write one of its own, or just ':PORT' for all of them")
	}
	return err
}

// portKeeper opens a source's ports, and keeps the source's fault up to date with those that will not open.
type portKeeper struct {
	writer queue.Writer
	log    *zap.Logger

	mu     sync.Mutex
	faults map[record.Transport]error
}

// await tries until the port opens or ctx ends.
func (k *portKeeper) await(ctx context.Context, p port) (io.Closer, error) {
	for {
		socket, err := p.open()
		k.note(p.transport, err)
		if err == nil {
			k.log.Info("listening for syslog", zap.String("transport", string(p.transport)), zap.Stringer("address", addressOf(socket)))
			return socket, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Second):
		}
	}
}

func (k *portKeeper) note(transport record.Transport, fault error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.faults[transport] = fault
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(k.faults)) {
		faults = append(faults, k.faults[name])
	}
	k.writer.SetFault(errors.Join(faults...))
}
