//go:build real

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/servers"
)

// syslogRig has an agent, the relay, with a source at one address for UDP and TCP.
type syslogRig struct {
	*harness.Rig
	address netip.AddrPort
	agent   *harness.Program
}

func newSyslogRig(rig *harness.Rig, config ...string) *syslogRig {
	r := &syslogRig{Rig: rig, address: rig.ReserveAddress()}
	r.agent = rig.Agent("relay", append([]string{r.sources("")}, config...)...)
	return r
}

// sources has further keys for the source.
func (r *syslogRig) sources(keys string) string {
	return fmt.Sprintf("sources: [{name: devices, syslog: {udp: '%s', tcp: '%[1]s'}, %s}]", r.address, keys)
}

// start returns once both ports are open.
func (r *syslogRig) start() {
	r.T.Helper()
	listeners := func() int { return strings.Count(r.agent.Log(), "listening for syslog") }
	before := listeners()
	r.agent.Start()
	r.WaitFor("the listeners", func() bool { return listeners() >= before+2 })
}

// logger runs util-linux's.
func (r *syslogRig) logger(to netip.AddrPort, args ...string) {
	r.T.Helper()
	output, err := exec.Command("logger", append([]string{"--server", to.Addr().String(), "--port", fmt.Sprint(to.Port())}, args...)...).CombinedOutput()
	if err != nil {
		r.T.Fatalf("logger %v: %v: %s", args, err, output)
	}
}

func (r *syslogRig) write(conn net.Conn, text string) {
	r.T.Helper()
	_, err := io.WriteString(conn, text)
	r.Must(err)
}

// finish returns when the agent has closed the connection, and so has taken in all of it.
func (r *syslogRig) finish(conn *net.TCPConn) {
	r.T.Helper()
	r.Must(conn.CloseWrite())
	_, err := io.Copy(io.Discard, conn)
	r.Must(err)
}

// numberedMessages gives messages of about a size as a device sends them, and their texts.
func numberedMessages(name string, count, size int) (stream string, texts []string) {
	var all strings.Builder
	for i := range count {
		texts = append(texts, fmt.Sprintf("%s %d %s", name, i, strings.Repeat("x", size)))
		fmt.Fprintf(&all, "<14>1 - fw-1 app - - - %s\n", texts[i])
	}
	return all.String(), texts
}

type syslogFields struct {
	Host     struct{ IP any }
	Observer struct{ Hostname string }
	Log      struct {
		Flags  string
		Source struct{ Transport string }
		Syslog struct{ Appname string }
	}
}

func (r *syslogRig) fieldsOf(d harness.Document) (fields syslogFields) {
	r.Must(json.Unmarshal(d.Source, &fields))
	return fields
}

func TestSyslogFromLogger(t *testing.T) {
	t.Parallel()
	r := newSyslogRig(harness.New(t))
	r.start()
	r.Indexer("only").Start()
	var want []string
	for _, way := range [][]string{{"--udp"}, {"--tcp"}, {"--tcp", "--octet-count"}} {
		for _, header := range []string{"--rfc3164", "--rfc5424"} {
			text := fmt.Sprint("42 is not a count with ", way, header)
			r.logger(r.address, append(slices.Clone(way), header, "--tag=shop", "--priority=local0.err", text)...)
			want = append(want, fmt.Sprintf("shop over %s from 127.0.0.1 through relay: %s", way[0][2:], text))
		}
	}
	r.logger(r.address, "--tcp", "--octet-count", "--tag=shop", "two\nlines")
	want = append(want, "shop over tcp from 127.0.0.1 through relay: two\nlines")
	documents := r.WaitForDocuments(func(d harness.Document) string {
		f := r.fieldsOf(d)
		return fmt.Sprintf("%s over %s from %v through %s: %s", f.Log.Syslog.Appname, f.Log.Source.Transport, f.Host.IP, f.Observer.Hostname, d.Message)
	}, want...)
	for _, d := range documents {
		if d.Host.Name == "relay" || d.Host.Name == "" || time.Since(d.Time).Abs() > time.Hour {
			t.Errorf("the wrong host or time: %s", d.Source)
		}
	}
}

// rsyslogRelay passes what it is sent on to the agent in each way that it has.
const rsyslogRelay = `
global(workDirectory="$DIR" net.enableDNS="off" defaultNetstreamDriverCAFile="$DIR/ca.pem"
       defaultNetstreamDriverCertFile="$DIR/sender.pem" defaultNetstreamDriverKeyFile="$DIR/sender.key")
module(load="imptcp")
input(type="imptcp" address="127.0.0.2" port="%d" ruleset="relay")
action(type="omfile" file="$DIR/rsyslog.log")
ruleset(name="relay") {
  action(type="omfwd" target="127.0.0.2" port="%[2]d" protocol="udp")
  action(type="omfwd" target="127.0.0.2" port="%[2]d" protocol="tcp" template="RSYSLOG_ForwardFormat")
  action(type="omfwd" target="127.0.0.2" port="%[2]d" protocol="tcp" tcp_framing="octet-counted" template="RSYSLOG_SyslogProtocol23Format")
  action(type="omfwd" target="127.0.0.2" port="%[3]d" protocol="tcp" tcp_framing="octet-counted" template="RSYSLOG_SyslogProtocol23Format"
         streamDriver="gtls" streamDriverMode="1" streamDriverAuthMode="x509/certvalid")
}`

func TestSyslogThroughRsyslogAndARestart(t *testing.T) {
	t.Parallel()
	r := newSyslogRig(harness.New(t))
	authority, secure, input := servers.NewAuthority(), r.ReserveAddress(), r.ReserveAddress()
	r.Append("ca.pem", authority.PEM)
	for _, name := range []string{"agent", "sender"} {
		certificate, key := authority.Issue(name, time.Hour)
		r.Append(name+".pem", certificate)
		r.Append(name+".key", key)
	}
	r.agent.Configure(fmt.Sprintf(`sources: [{name: devices, syslog: {udp: '%s', tcp: '%[1]s',
  tls: {address: '%s', cert_file: $DIR/agent.pem, key_file: $DIR/agent.key, ca_file: $DIR/ca.pem}}}]`, r.address, secure))
	r.Indexer("only").Start()
	rsyslogd, err := servers.Rsyslog(t.Context())
	r.Must(err)
	r.Foreign(rsyslogd, "rsyslog.conf", fmt.Sprintf(rsyslogRelay, input.Port(), r.address.Port(), secure.Port())).Launch("-n", "-iNONE", "-f", "$CONFIG")
	device := r.Dial(input)

	var want []string
	for _, text := range []string{"before", "after"} {
		r.start()
		r.Must(r.Dial(secure).Close())
		r.write(device, "<14>"+time.Now().Format(time.Stamp)+" fw-1 app[7]: "+text+"\n")
		for _, transport := range []string{"udp", "tcp", "tcp", "tls"} {
			want = append(want, fmt.Sprintf("fw-1 over %s through relay: %s", transport, text))
		}
		r.WaitForDocuments(func(d harness.Document) string {
			f := r.fieldsOf(d)
			return fmt.Sprintf("%s over %s through %s: %s", d.Host.Name, f.Log.Source.Transport, f.Observer.Hostname, d.Message)
		}, want...)
		r.agent.Stop()
	}
}

func TestSyslogOutlivesKafkaAKillAndAFullSpool(t *testing.T) {
	t.Parallel()
	rig := harness.On(t, harness.FakeServers(t, true))
	r := newSyslogRig(rig, harness.WithHTTP, "limits: {spool: 4MiB}")
	r.KafkaLink.Down()
	r.start()
	stream, want := numberedMessages("before the kill", 1000, 100)
	conn := r.Dial(r.address)
	r.write(conn, stream)
	r.finish(conn)
	r.agent.Kill()

	r.start()
	stream, more := numberedMessages("held up", 1000, 20_000)
	conn = r.Dial(r.address)
	written := make(chan error)
	go func() {
		_, err := io.WriteString(conn, stream)
		written <- err
	}()
	r.agent.WaitForLog("senders over TCP have to wait")
	// The first few may fit in what is left.
	const datagrams = 20
	large := strings.Repeat("y", 59000)
	for range datagrams {
		r.logger(r.address, "--udp", "--size=60000", large)
	}
	dropped := func() int { return int(r.agent.Metric("tailrace_agent_lost_records_total")) }
	r.WaitFor("the count of drops", func() bool { return dropped() > 0 })
	wantPrinted(t, r.agent.Succeeds("status", "-c", "$CONFIG"), "devices", "udp_spool_full")

	r.KafkaLink.Up()
	r.Indexer("only").Start()
	r.Must(<-written)
	r.WaitFor("each message to be indexed or counted", func() bool { return r.Count()+dropped() == len(want)+len(more)+datagrams })
	r.WaitForMessages(slices.Concat(want, more, slices.Repeat([]string{large}, datagrams-dropped()))...)
}

func TestSyslogKeepsWhatIsNotWhole(t *testing.T) {
	t.Parallel()
	r := newSyslogRig(harness.New(t))
	r.start()
	r.Indexer("only").Start()
	const header, limit = "<14>1 - fw-1 app - - - ", 256 << 10
	r.write(r.Dial(r.address), header+strings.Repeat("x", limit-len(header))+"the rest\n"+header+"\x1b[2J \xff\n"+header+"unfinished")
	r.agent.WaitForLog("longer than max_message_size")
	r.agent.Stop()
	r.WaitForDocuments(func(d harness.Document) string { return fmt.Sprintf("%.10s|%s", d.Message, r.fieldsOf(d).Log.Flags) },
		"xxxxxxxxxx|truncated", "the rest|continuation", "\x1b[2J \ufffd|", "unfinished|truncated")
}

func TestSyslogAcrossReloadsAndATakenPort(t *testing.T) {
	t.Parallel()
	r := newSyslogRig(harness.New(t))
	taken, err := net.Listen("tcp", r.address.String())
	r.Must(err)
	defer taken.Close()
	sources := func(keys string) string {
		return strings.TrimSuffix(r.sources(keys), "]") + ", {name: app, paths: [$DIR/app.log]}]"
	}
	r.agent.Configure(sources("labels: {rack: a}"))
	r.agent.Start()
	r.Indexer("only").Start()
	r.Append("app.log", "from a file\n")
	r.WaitForMessages("from a file")
	r.agent.WaitForLog("the port is taken")
	status, _, _ := r.agent.Command("status", "-c", "$CONFIG") // its exit status tells of the fault
	wantPrinted(t, status, "the port is taken", r.address.String())
	r.Must(taken.Close())

	conn := r.Dial(r.address)
	r.write(conn, "<14>1 - fw-1 app - - - before\n<14>1 - fw-1 app - - - acr")
	r.WaitForMessages("from a file", "before")
	r.agent.Configure(sources("labels: {rack: b}"))
	r.agent.Succeeds("check", "-c", "$CONFIG") // as the unit does before a reload
	r.agent.Signal(syscall.SIGHUP)
	r.agent.WaitForLog("reloaded")
	r.write(conn, "oss\n")
	r.WaitForDocuments(func(d harness.Document) string { return d.Message + d.Labels["rack"] }, "from a file", "beforea", "acrossb")
}

func TestSyslogIsInspectedAndReplayed(t *testing.T) {
	t.Parallel()
	r := newSyslogRig(harness.New(t))
	r.start()
	conn := r.Dial(r.address)
	r.write(conn, "<11>1 - fw-1 app - - - Failed\n<14>1 - fw-2 app - - - Other\n<11>1 - fw-1 app - - - \tat a\n")
	r.finish(conn)
	r.agent.Stop()
	indexer := r.Indexer("only", eachLine)
	indexer.Once()
	r.WaitForMessages("Failed", "Other", "\tat a")
	wantPrinted(t, inspect(t, indexer, true, "verify"), "Compared 3 documents", agrees)
	if printed := inspect(t, indexer, true, "cat", "--host=fw-2"); !strings.Contains(printed, "Other") || strings.Contains(printed, "Failed") {
		t.Errorf("cat of one sender printed %q", printed)
	}

	indexer.Configure(traceRules)
	inspect(t, indexer, true, "replay", "--prefix=v2-")
	replayed := r.Within("")
	replayed.Prefix = "v2-" + r.Prefix
	replayed.WaitForMessages("Failed\n\tat a", "Other")
}
