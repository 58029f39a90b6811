package main

import (
	"bytes"
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func init() {
	register(
		scenario{name: "syslog-tcp", about: "syslog over TCP into Kafka, beside Fluent Bit and rsyslog; a GB is of messages", run: func(b *bench) {
			messages, receivers := syslogMessages(b), b.syslogReceivers()
			syslogFlatOut(b, receivers, messages)
			syslogSteady(b, receivers, messages, 50, 10_000) // Fluent Bit takes 64 connections by default
		}},
		scenario{name: "syslog-udp", about: "the highest rate of syslog over UDP at which every message reaches Kafka", run: func(b *bench) {
			messages := syslogMessages(b)
			for _, receiver := range b.syslogReceivers() {
				b.once(receiver.name, func(b *bench) []figure { return highestUDPRate(b, receiver, messages) })
			}
		}},
	)
}

// syslogReceivers are our agent, Fluent Bit if it is on PATH, and Debian's rsyslog.
func (b *bench) syslogReceivers() []peer {
	receivers := []peer{ourAgent}
	if found := b.peers(); slices.ContainsFunc(found, func(p peer) bool { return p.binary == "fluent-bit" }) {
		receivers = append(receivers, peer{name: "Fluent Bit", binary: "fluent-bit", args: []string{"-q", "-c", "$CONFIG"}, edge: "syslog-fluent-bit.yaml", linesIn: oneLine})
	}
	return b.withRsyslog(receivers, "syslog-rsyslog.conf")
}

// syslogMessages are the first lines of the app corpus's events, each with a header of RFC 5424 and a line end.
// There are too many for a compressor to notice when they come round again.
func syslogMessages(b *bench) [][]byte {
	generator := loggen.App.Generator(b.Seed)
	messages := make([][]byte, 200_000)
	for i := range messages {
		line, _, _ := bytes.Cut(generator.Append(nil), []byte("\n"))
		messages[i] = fmt.Appendf(nil, "<134>1 %s web-%d freight %d - - %s\n", generator.Time.Format(time.RFC3339Nano), i%20, 1000+i%20, line)
	}
	return messages
}

// syslogJob is what every receiver is told.
type syslogJob struct {
	Transport string
	Address   netip.AddrPort
}

// syslogReceiver is an entrant that listens.
type syslogReceiver struct {
	*entrant
	syslogJob
}

func startSyslog(b *bench, receiver peer, transport string) syslogReceiver {
	rig := b.rig(true)
	rig.CreateTopic(1)
	job := syslogJob{transport, rig.ReserveAddress()}
	e := &entrant{rig: rig, name: receiver.name, ours: receiver.name == product, delivered: follow(rig, receiver.linesIn).Load}
	if e.ours {
		e.Program = rig.Agent("bench", fmt.Sprintf("sources: [{name: devices, syslog: {%s: '%s'}}]", transport, job.Address)).Start()
	} else {
		e.Program = receiver.start(rig, receiver.edge, job)
	}
	return syslogReceiver{e, job}
}

func send(b *bench, conn net.Conn, data []byte) {
	_, err := conn.Write(data)
	harness.Must(b, err)
}

// syslogFlatOut sends half of --mb on one connection, as a relay with a backlog does.
func syslogFlatOut(b *bench, receivers []peer, messages [][]byte) {
	all := bytes.Join(messages, nil)
	rounds := max(1, b.MB*1e6/2/len(all))
	b.contest("flat out, 1 connection", func(b *bench) (costs []cost) {
		for _, receiver := range receivers {
			costs = append(costs, b.alone(func(b *bench) cost {
				r := startSyslog(b, receiver, "tcp")
				conn := r.rig.Dial(r.Address)
				send(b, conn, messages[0])
				begin(1, r.entrant)
				for range rounds {
					send(b, conn, all)
				}
				return finish(int64(1+rounds*len(messages)), int64(rounds*len(all)), r.entrant)[0]
			}))
		}
		return costs
	})
}

// syslogSteady sends to all receivers at once, with one write for each message.
func syslogSteady(b *bench, receivers []peer, messages [][]byte, connections, perSecond int) {
	b.contest(fmt.Sprintf("%d messages/s, %d connections", perSecond, connections), func(b *bench) []cost {
		var entrants []*entrant
		conns := make([][]net.Conn, connections)
		for _, receiver := range receivers {
			r := startSyslog(b, receiver, "tcp")
			entrants = append(entrants, r.entrant)
			for i := range conns {
				conns[i] = append(conns[i], r.rig.Dial(r.Address))
			}
		}
		var sent, size int64
		sendToAll := func() {
			message := messages[sent%int64(len(messages))]
			for _, conn := range conns[sent%int64(connections)] {
				send(b, conn, message)
			}
			sent++
			size += int64(len(message))
		}
		pace(perSecond, perSecond, sendToAll) // so that buffers have their size
		begin(sent, entrants...)
		size = 0
		pace(b.scaled(5*perSecond), perSecond, sendToAll)
		return finish(sent, size, entrants...)
	})
}

// pace calls step so many times, in a burst each millisecond, and gives the rate that it reached.
func pace(count, perSecond int, step func()) float64 {
	start := time.Now()
	for i := range count {
		due := time.Duration(i) * time.Second / time.Duration(perSecond)
		time.Sleep(time.Until(start.Add(due.Truncate(time.Millisecond))))
		step()
	}
	return float64(count) / time.Since(start).Seconds()
}

// highestUDPRate doubles the rate until a message is dropped or the sender can go no faster, and then narrows the gap twice.
func highestUDPRate(b *bench, receiver peer, messages [][]byte) []figure {
	var best, bestCost, dropsAt float64
	for rate, narrowings := 50_000.0, 0; narrowings <= 2; {
		var reached float64
		c := b.alone(func(b *bench) (c cost) {
			reached, c = tryUDPRate(b, receiver, messages, int(rate))
			return c
		})
		if c.missing > 0 {
			dropsAt = min(rate, reached)
		} else if reached > best {
			best = reached
			bestCost = c.perGB()
		}
		switch {
		case dropsAt > 0:
			rate = (best + dropsAt) / 2
			narrowings++
		case reached < 0.9*rate:
			return []figure{{"messages/s", best}, {"CPU-s/GB", bestCost}, {"drops at", math.NaN()}}
		default:
			rate *= 2
		}
	}
	return []figure{{"messages/s", best}, {"CPU-s/GB", bestCost}, {"drops at", dropsAt}}
}

// tryUDPRate sends for three seconds to a new receiver.
func tryUDPRate(b *bench, receiver peer, messages [][]byte, perSecond int) (reached float64, c cost) {
	r := startSyslog(b, receiver, "udp")
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(r.Address))
	harness.Must(b, err)
	defer conn.Close()
	r.rig.WaitFor(r.name+" to listen", func() bool {
		_, _ = conn.Write(messages[0]) // it is refused until then
		return r.delivered() > 0
	})
	before, cpu := settled(r.entrant, math.MaxInt64, time.Second), r.soFar().cpu

	count, sent := b.scaled(3*perSecond), 0
	reached = pace(count, perSecond, func() {
		message := messages[sent%len(messages)]
		send(b, conn, message)
		sent++
		c.bytes += int64(len(message))
	})
	c.missing = before + int64(count) - settled(r.entrant, before+int64(count), 2*time.Second)
	c.cpu = r.soFar().cpu - cpu
	return reached, c
}

// settled gives the count of deliveries once it has reached want, or has not changed for a while.
func settled(e *entrant, want int64, still time.Duration) (delivered int64) {
	for changed := time.Now(); delivered < want && time.Since(changed) < still; time.Sleep(10 * time.Millisecond) {
		if now := e.delivered(); now != delivered {
			delivered = now
			changed = time.Now()
		}
	}
	return delivered
}
