package syslog

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/internal/format/record"
)

func (r *rig) awaitHangUp(conn net.Conn) {
	r.t.Helper()
	r.must(conn.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		r.t.Fatalf("want the connection's end, have %v", err)
	}
}

func TestAStalledSenderHoldsUpNobody(t *testing.T) {
	t.Parallel()
	r := start(t, settings.Syslog{TCP: anyPort})
	slow := r.send(r.dial(record.TCP), "<13>first\n14 <13>slow")
	r.awaitMessage("<13>first")
	r.send(r.dial(record.TCP), "<13>other\n")
	r.awaitMessage("<13>other")
	r.send(slow, " again<13>cut")
	r.must(slow.Close())
	r.awaitMessage("<13>slow again")
	r.awaitMessage("<13>cut|truncated")
	r.awaitLog("in the middle of a message")
}

func TestAFullSpoolSlowsASenderAndAStopKeepsWhatItSent(t *testing.T) {
	t.Parallel()
	r := start(t, settings.Syslog{TCP: anyPort})
	r.setFull(true)
	conn := r.dial(record.TCP)
	message := func(i int) string { return fmt.Sprintf("<13>%d %s", i, strings.Repeat("x", 5000)) }
	sent := 0
	for ; ; sent++ {
		r.must(conn.SetWriteDeadline(time.Now().Add(100 * time.Millisecond)))
		if _, err := io.WriteString(conn, message(sent)+"\n"); errors.Is(err, os.ErrDeadlineExceeded) && sent > 0 {
			break
		}
		if sent > 50_000 {
			t.Fatal("the sender is not slowed")
		}
	}
	r.awaitLog("the spool is full")
	late := r.send(r.dial(record.TCP), "<13>late\n")
	r.must(late.Close())
	r.must(conn.Close())
	r.stop()
	got := slices.DeleteFunc(r.messages, func(m string) bool { return strings.HasSuffix(m, "|truncated") })
	if len(got) != sent+1 || !slices.Contains(got, "<13>late") || !slices.Contains(got, message(sent-1)) || len(r.lost) > 0 {
		t.Errorf("%d of %d messages are kept, and %v are counted as lost", len(got), sent+1, r.lost)
	}
}

func TestAStopEndsAnEndlessSender(t *testing.T) {
	t.Parallel()
	r := start(t, settings.Syslog{TCP: anyPort})
	conn := r.dial(record.TCP)
	refused := make(chan struct{})
	go func() {
		defer close(refused)
		for err := error(nil); err == nil; time.Sleep(time.Millisecond) {
			_, err = io.WriteString(conn, "<13>more\n")
		}
	}()
	r.awaitMessage("<13>more")
	r.stop()
	<-refused
}

func TestAnIdleConnectionIsClosed(t *testing.T) {
	t.Parallel()
	r := start(t, settings.Syslog{TCP: anyPort, IdleTimeout: 50 * time.Millisecond})
	r.awaitHangUp(r.send(r.dial(record.TCP), "<13>half"))
	r.awaitMessage("<13>half|truncated")
}

func TestTheAddressWithMostConnectionsMakesRoom(t *testing.T) {
	t.Parallel()
	r := start(t, settings.Syslog{TCP: anyPort, MaxConnections: 3})
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2)}}
	quiet, err := dialer.Dial("tcp", r.address(record.TCP))
	r.must(err)
	defer quiet.Close()
	for i := range 10 {
		r.send(r.dial(record.TCP), fmt.Sprintf("<13>greedy %d\n<13>half %[1]d", i))
		r.awaitMessage(fmt.Sprint("<13>greedy ", i))
	}
	r.awaitMessage("<13>half 7|truncated")
	r.send(quiet, "<13>still here\n")
	r.awaitMessage("<13>still here")
	if warnings := r.logs.FilterMessageSnippet("max_connections").Len(); warnings != 1 {
		t.Errorf("8 evictions gave %d warnings", warnings)
	}
}

func TestUnfinishedMessagesShareABudget(t *testing.T) {
	t.Parallel()
	r := start(t, settings.Syslog{TCP: anyPort})
	oldest := r.send(r.dial(record.TCP), "<13>first\n<13>oldest")
	r.awaitMessage("<13>first")
	endless := strings.Repeat("x", record.MaxText)
	for range maxUnfinished/record.MaxText + 1 {
		r.send(r.dial(record.TCP), endless)
	}
	r.awaitMessage("<13>oldest|truncated")
	r.send(oldest, "5 <13>the rest\n<13>next\n")
	r.awaitMessage("5 <13>the rest|continuation")
	r.awaitMessage("<13>next")
}

func TestATakenPortIsNamedAndTriedAgain(t *testing.T) {
	t.Parallel()
	other, err := net.Listen("tcp", anyPort)
	if err != nil {
		t.Fatal(err)
	}
	r := start(t, settings.Syslog{UDP: anyPort, TCP: other.Addr().String()})
	r.await("the fault", func() bool { return errors.Is(r.fault, ErrTaken) && strings.Contains(r.fault.Error(), r.config.TCP) })
	if err := Check(&settings.Source{Syslog: &r.config}); !errors.Is(err, ErrTaken) {
		t.Errorf("Check gives %v", err)
	}
	r.send(r.dial(record.UDP), "<13>meanwhile")
	r.awaitMessage("<13>meanwhile")
	r.must(other.Close())
	r.send(r.dial(record.TCP), "<13>at last\n")
	r.awaitMessage("<13>at last")
	r.await("the fault's end", func() bool { return r.fault == nil })
}

func TestATrickleIsReadBeforeAndAfterAPause(t *testing.T) {
	t.Parallel()
	r := start(t, settings.Syslog{TCP: anyPort})
	conn := r.dial(record.TCP)
	for round := range 3 {
		for i := range 30 {
			r.send(conn, fmt.Sprintf("<13>%d.%d\n", round, i))
			time.Sleep(2 * time.Millisecond)
		}
		r.awaitMessage(fmt.Sprintf("<13>%d.29", round))
		time.Sleep(3 * longestRest)
	}
}
