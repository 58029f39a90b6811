package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tailrace-logs/tailrace/proto/fleetpb"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

func init() {
	register(scenario{name: "fleet", about: "the fleet view, with simulated agents of ten files each", run: func(b *bench) {
		for _, hosts := range []int{b.scaled(1000), b.scaled(10_000)} {
			b.once(fmt.Sprintf("%d agents", hosts), func(b *bench) []figure { return fleetView(b, hosts) })
		}
	}}, scenario{name: "fleet-secured", about: "real agents on a real broker with TLS, SCRAM and ACLs, and the page in Chromium", long: true, run: func(b *bench) {
		agents := max(2, b.scaled(50))
		b.once(fmt.Sprintf("%d agents", agents), func(b *bench) []figure { return securedFleet(b, agents) })
	}})
}

// uncompacted is how many heartbeats of each agent the topic's open segment holds on average.
const uncompacted = 20

func fleetView(b *bench, hosts int) []figure {
	rig, random := b.rig(false), rand.New(rand.NewPCG(b.Seed, 0))
	beats := make([]*fleetpb.Heartbeat, hosts)
	for i, number := range random.Perm(hosts) {
		files := make([]*fleetpb.File, 10)
		for j := range files {
			files[j] = &fleetpb.File{Path: fmt.Sprintf("/var/log/shop/service-%x.log", random.Uint32()), Source: "apps", State: "idle", Offset: random.Uint64N(1e9)}
		}
		beats[i] = rig.Heartbeat(fmt.Sprintf("web-%05d.eu-west.example", number), files...)
		beats[i].Labels, beats[i].Rate = "env=prod site=eu-west", random.Uint64N(1e5)
		beats[i].Flows = []*fleetpb.Flow{{Topic: rig.Topic, Partition: int32(i % 12), Rate: beats[i].Rate}}
	}
	for range uncompacted {
		rig.Beat(beats...)
	}
	indexer := rig.Indexer("bench", harness.WithHTTP)
	loading := milliseconds(func() { indexer.Start().WaitForHosts(hosts, "ok") })
	slowest := func(path string) (longest float64) {
		for range 20 {
			longest = max(longest, milliseconds(func() {
				if status, body := indexer.Get(path); status != 200 {
					b.Fatalf("%s gives %d: %s", path, status, body)
				}
			}))
		}
		return longest
	}
	figures := []figure{
		{"start ms", loading}, {"slowest page ms", slowest("/api/fleet")}, {"search ms", slowest("/api/fleet?q=env%3Dprod+web-00")},
		{"host's files ms", slowest("/api/host?id=" + beats[0].Host)},
		{"indexer fleet ms", milliseconds(func() {
			if _, stderr, err := indexer.Command("fleet", "-c", "$CONFIG"); err != nil {
				b.Fatalf("%v: %s", err, stderr)
			}
		})},
	}

	// Following: every agent beats twice in half a minute, and the last time it has stopped.
	before, began := indexer.Usage(), time.Now()
	rig.Beat(beats...)
	time.Sleep(time.Until(began.Add(25 * time.Second)))
	for _, beat := range beats {
		beat.Stopped = true
	}
	rig.Beat(beats...)
	time.Sleep(time.Until(began.Add(30 * time.Second)))
	indexer.WaitForHosts(hosts, "stopped")
	after := indexer.Usage()
	return append(figures, figure{"indexer % of a core", 100 * float64(after.CPU-before.CPU) / float64(time.Since(began))}, figure{"peak MiB", after.PeakMiB})
}

// securedFleet fails unless the page shows every agent, and flags one that is killed within a minute.
func securedFleet(b *bench, count int) []figure {
	rig := harness.NewSecured(b)
	rig.Grant()
	page := rig.Browser(rig.Indexer("bench", harness.WithHTTP, rig.As("indexer")).Start().URL())
	const counts = `[...document.querySelectorAll("#states b")].map((e) => e.textContent).join()`
	agents := make([]*harness.Program, count)
	for i := range agents {
		host := fmt.Sprintf("web-%02d", i)
		path := rig.Append("logs/"+host+".log", "a line\n")
		agents[i] = rig.Agent(host, rig.As("agent"), fmt.Sprintf("sources: [{name: app, paths: [%q]}]", path))
	}
	appearing := milliseconds(func() {
		for _, agent := range agents {
			agent.Start()
		}
		page.WaitFor(counts, fmt.Sprintf("0,0,0,0,0,0,%d,0", count))
	})
	agents[count-1].Kill()
	before := agents[0].Usage()
	flagging := milliseconds(func() { page.WaitFor(counts, fmt.Sprintf("1,0,0,0,0,0,%d,0", count-1)) })
	if first := page.Eval(`document.querySelector("#hosts a").textContent`); first != fmt.Sprintf("web-%02d", count-1) || flagging > 60_000 {
		b.Fatalf("after %.0f ms, the first host is %s", flagging, first)
	}
	after := agents[0].Usage()
	return []figure{
		{"all shown after s", appearing / 1000}, {"flagged after s", flagging / 1000},
		{"agent % of a core", (after.CPU - before.CPU).Seconds() * 1e5 / flagging}, {"agent peak MiB", after.PeakMiB},
	}
}

func milliseconds(job func()) float64 {
	began := time.Now()
	job()
	return time.Since(began).Seconds() * 1000
}
