package harness

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// WithHTTP is the config that Get and Metric need.
const WithHTTP = `http: 127.0.0.1:0`

// URL is that of the running program's HTTP endpoint.
func (p *Program) URL() string {
	p.rig.T.Helper()
	var port uint64
	p.rig.WaitFor(p.Name+" to listen", func() bool { port = p.port(); return port != 0 })
	return fmt.Sprintf("http://127.0.0.1:%d", port)
}

// Get asks the running program's HTTP endpoint.
func (p *Program) Get(path string) (status int, body string) {
	p.rig.T.Helper()
	response, err := (&http.Client{Timeout: p.rig.Patience}).Get(p.URL() + path)
	p.rig.Must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	p.rig.Must(err)
	return response.StatusCode, string(text)
}

// Metric adds up the samples of a metric, whatever their labels.
func (p *Program) Metric(name string) (sum float64) {
	p.rig.T.Helper()
	_, page := p.Get("/metrics")
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			p.rig.Must(err)
			sum += value
		}
	}
	return sum
}

// WaitForMetric returns once Metric gives the value.
func (p *Program) WaitForMetric(name string, want float64) {
	p.rig.T.Helper()
	var got float64
	if !p.rig.poll(func() bool { got = p.Metric(name); return got == want }) {
		p.rig.T.Fatalf("waited %v for %s of %s to be %v, and it is %v", p.rig.Patience, name, p.Name, want, got)
	}
}

// port is the one that the process listens on at 127.0.0.1, or 0. A port chosen beforehand could be taken by another test.
func (p *Program) port() uint64 {
	const listening = 10
	process, err := procfs.NewProc(p.Pid())
	p.rig.Must(err)
	descriptors, _ := process.FileDescriptorTargets()
	system, err := procfs.NewDefaultFS()
	p.rig.Must(err)
	sockets, _ := system.NetTCP() //nolint:staticcheck // netlink is faster only for very many sockets
	for _, socket := range sockets {
		if socket.St == listening && socket.LocalAddr.Equal(net.IPv4(127, 0, 0, 1)) && slices.Contains(descriptors, fmt.Sprintf("socket:[%d]", socket.Inode)) {
			return socket.LocalPort
		}
	}
	return 0
}
