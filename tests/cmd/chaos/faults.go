package main

import (
	"context"
	"syscall"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func (r *run) targets(ctx context.Context) (targets []target) {
	for _, host := range firstHosts {
		targets = append(targets, target{name: "agent", rounds: r.rounds.agent, faults: r.agentFaults(ctx, r.agents[host], host == skewedHost)})
	}
	for _, indexer := range r.first.indexers {
		targets = append(targets, target{name: "indexer", rounds: r.rounds.indexer, faults: indexerFaults(indexer, r.first.oneIndexer)})
	}
	return append(targets,
		target{name: "agent of syslog and the journal", rounds: 2 * r.rounds.agent, faults: r.records.faults()},
		target{name: "indexer of the second group", rounds: r.rounds.group, faults: indexerFaults(r.second.indexers[0], nil)},
		target{name: "group", rounds: r.rounds.group, faults: r.groupFaults(ctx), inOrder: true},
		target{name: "link to all brokers", rounds: r.rounds.link, faults: linkFaults(r.rig.KafkaLink)},
		target{name: "link to one broker", rounds: r.rounds.link, faults: linkFaults(r.rig.BrokerLinks[0])},
		target{name: "link to the engine", rounds: r.rounds.link, faults: linkFaults(r.rig.EngineLink)},
		target{name: "Kafka", rounds: r.rounds.cluster, faults: (&cluster{rig: r.rig, set: r.set}).faults(ctx)},
		target{name: "engine", rounds: r.rounds.engine, faults: []fault{r.engineRestart(ctx)}},
		target{name: "the archive's storage", rounds: r.rounds.engine, faults: r.archive.faults(ctx, r.rig)},
		target{name: "host", rounds: r.rounds.flood, faults: []fault{{kind: "flood", name: "flood", begin: r.writeFlood}}})
}

// end fails the run if the program has ended by itself.
func end(p *harness.Program, signal syscall.Signal) {
	p.Signal(signal)
	_ = p.Wait() // a server may be away, so even SIGTERM need not end well
}

func programFaults(kind string, p *harness.Program, frozen time.Duration) (kill, freeze, stop fault) {
	start := func() { p.Start() }
	kill = fault{kind: kind, name: "kill -9", begin: func() { end(p, syscall.SIGKILL) }, end: start, longest: 3 * time.Second}
	freeze = fault{kind: kind, name: "SIGSTOP", begin: p.Freeze, end: p.Thaw, shortest: frozen, longest: frozen + 3*time.Second}
	stop = fault{kind: kind, name: "SIGTERM", begin: func() { end(p, syscall.SIGTERM) }, end: start, longest: 5 * time.Second}
	return kill, freeze, stop
}

func (r *run) agentFaults(ctx context.Context, agent *harness.Program, skewed bool) []fault {
	kill, freeze, stop := programFaults("agent", agent, time.Second)
	if !skewed {
		return []fault{kill, freeze, kill, stop}
	}
	// By default Kafka refuses a record dated over an hour ahead, and deletes one dated over a week ago.
	// The clock stays wrong through the faults that follow, until it is set to be wrong the other way.
	clock := func(name string, skew time.Duration, warning string) fault {
		restart := func() {
			end(agent, syscall.SIGKILL)
			awaitLog(ctx, r.rig, warning, func(p *harness.Program) { p.Skew(skew).Start() }, agent)
		}
		return fault{kind: "clock", name: name, begin: restart, shortest: 3 * time.Second, longest: 4 * time.Second}
	}
	fast, slow := clock("clock 2 hours fast", 2*time.Hour, "ahead of Kafka's"), clock("clock 8 days slow", -8*24*time.Hour, "behind Kafka's")
	return []fault{fast, kill, freeze, slow, kill, stop}
}

func indexerFaults(indexer *harness.Program, turn func(context.Context) (func(), error)) []fault {
	kill, freeze, stop := programFaults("indexer", indexer, sessionTimeout+time.Second)
	freeze.name += " past the session timeout"
	kill.turn, freeze.turn, stop.turn = turn, turn, turn
	return []fault{kill, freeze, stop}
}

func linkFaults(link *harness.Link) []fault {
	slow := func(delay time.Duration) func() { return func() { link.Slow(delay) } }
	deaf := func(lose bool) func() { return func() { link.LoseReplies(lose) } }
	return []fault{
		{kind: "link", name: "cut", begin: link.Cut},
		{kind: "link", name: "down", begin: link.Down, end: link.Up, longest: 2 * time.Second},
		{kind: "link", name: "slow", begin: slow(150 * time.Millisecond), end: slow(0), shortest: time.Second, longest: 4 * time.Second},
		{kind: "link", name: "replies lost", begin: deaf(true), end: deaf(false), shortest: 300 * time.Millisecond, longest: 1500 * time.Millisecond},
	}
}

func (r *run) engineRestart(ctx context.Context) fault {
	engine := r.set.Search()
	return fault{
		kind: "engine", name: "kill -9", shortest: time.Second, longest: 4 * time.Second,
		begin: func() { r.rig.Must(engine.Kill()) },
		end:   func() { r.clock.standStillFor(func() { r.rig.Must(engine.Start(ctx)) }) },
	}
}

// writeFlood gives a new file tens of megabytes in one write.
func (r *run) writeFlood() {
	r.flood.Rotate()
	r.flood.Write(r.floodEvents)
	r.flood.Finish()
}
