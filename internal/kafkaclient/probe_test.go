package kafkaclient

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/internal/checkup"
)

func TestAPortThatNeverAnswersGetsARemedy(t *testing.T) {
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer mute.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	var said strings.Builder
	connection := &Connection{Brokers: []string{mute.Addr().String()}}
	connection.Probe(ctx, &checkup.Report{Out: &said}, Needs{})
	if !strings.Contains(said.String(), "; check that th") {
		t.Errorf("it said: %s", said.String())
	}
}
