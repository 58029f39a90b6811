package main

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

func init() {
	register(scenario{name: "peers-bill", about: "the app corpus from a file into the real engine: the CPU of every process and the servers' disk, beside the peers", long: true, run: func(b *bench) {
		if b.needsReal() {
			wholeBill(b)
		}
	}})
}

func (b *bench) needsReal() bool {
	if !b.Real {
		b.Logf("this scenario measures real servers, so it runs only with --real, after: make up SUSTAINED=1")
	}
	return b.Real
}

// restOfBill is what a load took beside the indexer's CPU.
type restOfBill struct {
	agentCPU, brokerCPU, engineCPU time.Duration
	kafkaBytes, engineBytes        float64
}

func (c cost) wholeCPU() time.Duration {
	return c.rest.agentCPU + c.rest.brokerCPU + c.cpu + c.rest.engineCPU
}

// wholeBill gives the indexers' costs, with the rest of the bill for each contender that has both tiers.
func wholeBill(b *bench) contest {
	in := b.generate(loggen.App, b.MB*1e6)
	contenders := centralJobs[loggen.App].contenders(b, "layout", noConfig.name)
	warmServers(b, contenders)
	rounds := b.inTurn(in, contenders, contender.bill)
	for i, first := range rounds[0] {
		if first.rest == nil {
			continue
		}
		b.rowOf("the whole bill: "+first.name, rounds, func(round []cost) []figure {
			c := round[i]
			return []figure{
				{"agent CPU-s/GB", cpuPerGB(c.rest.agentCPU, c.bytes)},
				{"broker", cpuPerGB(c.rest.brokerCPU, c.bytes)},
				{"indexer", c.perGB()},
				{"engine", cpuPerGB(c.rest.engineCPU, c.bytes)},
				{"all four", cpuPerGB(c.wholeCPU(), c.bytes)},
				{"Kafka's disk ÷ log bytes", c.rest.kafkaBytes / float64(c.bytes)},
				{"engine's disk ÷ log bytes", c.rest.engineBytes / float64(c.bytes)},
			}
		})
	}
	return rounds
}

// warmServers has the JVMs compile the code that each contender's load runs, before any is charged for that.
func warmServers(b *bench, contenders []contender) {
	in := b.generate(loggen.App, min(b.MB, 32)*1e6)
	for _, c := range contenders {
		b.alone(func(b *bench) cost { return c.catchUp(b, in) })
	}
}

// bill runs both tiers at once. The agent is far faster than the engine, so the indexer works on a backlog here too.
func (c contender) bill(b *bench, in input) cost {
	if c.agent == nil {
		return c.catchUp(b, in)
	}
	text, err := os.ReadFile(in.path)
	harness.Must(b, err)
	e := c.enter(b, in)
	rig := e.rig
	path := rig.Append(logOf(in.corpus), string(opening(in.corpus)))
	agent := &entrant{rig: rig, Program: c.agent(rig, path)}
	begin(1, e)

	agent.Freeze()
	rig.Append(path, string(text))
	engineBefore := engineCPU(rig)
	brokerBefore, agentBefore := brokerCPU(rig), agent.soFar().cpu
	e.atStart = e.soFar()
	agent.Thaw()
	took := finish(int64(1+in.events), in.bytes, e)[0]
	took.rest = &restOfBill{agentCPU: agent.soFar().cpu - agentBefore, brokerCPU: brokerCPU(rig) - brokerBefore}
	agent.Kill()
	took.rest.engineCPU = engineCPU(rig) - engineBefore

	took.rest.kafkaBytes = float64(topicBytes(rig))
	rig.Request(http.MethodPost, "/$PREFIX-*/_forcemerge?max_num_segments=1&flush=true", "", nil)
	took.rest.engineBytes = indexBytes(rig)
	return took
}

// brokerCPU is that of the processes which `make up` started.
func brokerCPU(rig *harness.Rig) (total time.Duration) {
	for _, broker := range servers.FromEnvironment().Cluster() {
		text, err := os.ReadFile(filepath.Join(broker.Dir, "pid"))
		rig.Must(err)
		pid, err := strconv.Atoi(string(text))
		rig.Must(err)
		cpu, err := cpuOf(pid)
		rig.Must(err)
		total += cpu
	}
	return total
}

// billed keeps the contenders that have a whole bill, and gives each the CPU of all four processes.
func billed(rounds contest) (whole contest) {
	for _, round := range rounds {
		round = slices.DeleteFunc(slices.Clone(round), func(c cost) bool { return c.rest == nil })
		for i := range round {
			round[i].cpu = round[i].wholeCPU()
		}
		whole = append(whole, round)
	}
	return whole
}
