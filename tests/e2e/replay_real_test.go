//go:build real

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

const (
	replayLayout = `steps: [{layout: '[%d{yyyy-MM-dd HH:mm:ss}] %m%n'}]`
	quickGroup   = `{checkpoint: 1s, kafka: {session_timeout: 3s}}`
	wrongRules   = `pipelines: [{multiline: none, ` + replayLayout + `}]`
	rightRules   = `pipelines: [{` + replayLayout + `}]`
	apps         = `sources: [{name: apps, paths: [$DIR/*.log], timezone: UTC, encoding: %s}]`
)

// month is a month indexed line by line and as UTF-8, of which Kafka has lost the older half.
type month struct {
	*harness.Rig
	agent, indexer *harness.Program
	events         int
	// older and newer are the messages of each half as they were indexed, and mended those of the events since.
	older, newer, mended []string
}

func newMonth(t *testing.T) *month {
	m := &month{Rig: harness.New(t)}
	m.agent, m.indexer = m.Agent("web-1", fmt.Sprintf(apps, "utf-8")), m.Indexer("live", quickGroup, wrongRules)
	m.indexer.Start()
	m.older = m.shipWrongly("gone.log", "both.log")
	ends, _ := m.Ends(m.Topic)
	deleted, err := m.Admin().DeleteRecords(t.Context(), ends)
	m.Must(errors.Join(err, deleted.Error()))
	m.mended = nil
	m.newer = slices.DeleteFunc(m.shipWrongly("both.log", "new.log"), func(text string) bool { return slices.Contains(m.older, text) })
	m.agent.Configure(fmt.Sprintf(apps, "gb2312"))
	m.agent.Start()
	return m
}

func (m *month) shipWrongly(files ...string) (messages []string) {
	for _, file := range files {
		for range 20 {
			m.write(file)
		}
	}
	m.agent.Once()
	m.WaitFor("a document for each line", func() bool { return m.Count() == 2*m.events })
	for _, d := range m.Documents() {
		messages = append(messages, d.Message)
	}
	return messages
}

func (m *month) write(file string) {
	m.events++
	message := fmt.Sprintf("错误 %d\n\tat 位置 %d", m.events, m.events)
	encoded, _ := simplifiedchinese.GBK.NewEncoder().String(message)
	m.Append(file, "[2026-11-30 08:00:00] "+encoded+"\n")
	m.mended = append(m.mended, message)
}

// keepWriting appends events until stop is called, to old files and to new ones.
func (m *month) keepWriting() (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for i := 0; ; i++ {
			select {
			case <-stopping:
				return
			case <-time.After(100 * time.Millisecond):
				m.write([]string{"both.log", "new.log", fmt.Sprintf("live-%d.log", i/30)}[i%3])
			}
		}
	}()
	return func() { close(stopping); <-stopped }
}

func (m *month) loadRightRules() {
	m.indexer.Configure(quickGroup, rightRules)
	m.indexer.Signal(syscall.SIGHUP)
	m.indexer.WaitForLog("loaded the pipelines")
}

func TestRunbookMendsTheNewerHalfAndGoesBack(t *testing.T) {
	t.Parallel()
	m := newMonth(t)
	older := sourcesOf(m.Rig, m.older)
	m.Request(http.MethodPut, "/$PREFIX-apps-2026.11/_alias/mine-$PREFIX", "", nil)
	m.indexer.Configure(quickGroup, rightRules)
	stop := m.keepWriting()
	m.indexer.Runbook("replay.md", "Mend a rule, an encoding or a zone")
	m.indexer.Refuses("SIGHUP", "promote", "-c", "$CONFIG", "--prefix", "v2-")
	m.loadRightRules()
	m.indexer.Runbook("replay.md", "Switch over")
	stop()
	m.WaitForMessages(slices.Concat(m.older, m.mended)...)
	if !reflect.DeepEqual(sourcesOf(m.Rig, m.older), older) {
		t.Error("the older half has changed")
	}
	m.Request(http.MethodGet, "/v2-$PREFIX-apps-2026.11/_alias/mine-$PREFIX", "", nil)

	m.Append("new.log", "\tat a late line\n")
	m.WaitFor("the late line to join its event", func() bool {
		return slices.ContainsFunc(m.Documents(), func(d harness.Document) bool { return strings.HasSuffix(d.Message, "\n\tat a late line") })
	})
	m.indexer.Refuses("has been promoted", "replay", "-c", "$CONFIG", "--prefix", "v2-", "--source", "apps", "--encoding", "gb2312")
	m.indexer.Refuses("other rules", "replay", "-c", "$CONFIG", "--in-place")

	m.indexer.Runbook("replay.md", "Go back")
	m.write("both.log")
	m.WaitFor("each line once, and the newer half as it was", func() bool {
		messages, lines := map[string]bool{}, 0
		for _, d := range m.Documents() {
			messages[d.Message], lines = true, lines+1+strings.Count(d.Message, "\n")
		}
		return lines == 2*m.events+1 && !slices.ContainsFunc(slices.Concat(m.older, m.newer), func(text string) bool { return !messages[text] })
	})
	count := m.Count()
	m.indexer.Runbook("replay.md", "Delete the old data")
	var indices map[string]any
	if m.Request(http.MethodGet, "/*$PREFIX-*/_alias?expand_wildcards=all", "", &indices); len(indices) != 2 || m.Count() != count {
		t.Errorf("want the two months with %d documents; have %v with %d", count, slices.Collect(maps.Keys(indices)), m.Count())
	}
}

func sourcesOf(rig *harness.Rig, messages []string) map[string]string {
	sources := map[string]string{}
	for _, d := range rig.Documents() {
		if messages == nil || slices.Contains(messages, d.Message) {
			sources[fmt.Sprint(d.Index[len(d.Index)-len("2026.11"):], d.ID, d.Version)] = string(d.Source)
		}
	}
	return sources
}

// killer stands before the engine, and kills a command at the first request that holds a text.
type killer struct {
	*harness.Program
	at      atomic.Pointer[string]
	process atomic.Pointer[exec.Cmd]
	signal  atomic.Pointer[os.Signal]
	// engine is the config that leads a program through it.
	engine string
	// A request that holds the text at is sent to reached, if doAt runs, and waits until that is closed.
	reached atomic.Pointer[chan chan struct{}]
}

// cue is something to do while a command waits for the answer to its first request that holds the text.
type cue struct {
	text string
	do   func()
}

// doAt runs a command to its end, with each cue in turn, and gives what it printed.
func (k *killer) doAt(t *testing.T, cues []cue, args ...string) string {
	t.Helper()
	reached, ended := make(chan chan struct{}), make(chan string, 1)
	k.reached.Store(&reached)
	defer k.reached.Store(nil)
	k.at.Store(&cues[0].text)
	go func() {
		stdout, stderr, _ := k.Command(append(args, "-c", "$CONFIG", "--prefix", "v2-")...)
		ended <- stdout + stderr
	}()
	for i, c := range cues {
		select {
		case output := <-ended:
			t.Fatalf("%v ended before a request with %q:\n%s", args, c.text, output)
		case resume := <-reached:
			func() {
				defer close(resume)
				k.at.Store(nil)
				c.do()
				if i+1 < len(cues) {
					k.at.Store(&cues[i+1].text)
				}
			}()
		}
	}
	return <-ended
}

func newKiller(t *testing.T, rig *harness.Rig) *killer {
	engine, err := url.Parse(rig.EngineURL)
	rig.Must(err)
	k, proxy := &killer{}, httputil.NewSingleHostReverseProxy(engine)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if at := k.at.Load(); at != nil && strings.Contains(r.URL.Path+string(body), *at) {
			if killed := k.strike(); killed {
				return
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	k.engine = fmt.Sprintf("elasticsearch: {urls: [%q]}", server.URL)
	k.Program = rig.Indexer("killed", quickGroup, rightRules, k.engine)
	return k
}

func (k *killer) strike() (killed bool) {
	if reached := k.reached.Load(); reached != nil {
		resume := make(chan struct{})
		*reached <- resume
		<-resume
		return false
	}
	signal := *k.signal.Load()
	_ = k.process.Load().Process.Signal(signal)
	return signal == os.Kill
}

func (k *killer) signalAt(t *testing.T, signal os.Signal, text string, args ...string) (output []byte, succeeded bool) {
	t.Helper()
	command := exec.CommandContext(t.Context(), harness.Binary(t, "indexer"), append(args, "-c", k.Config, "--prefix", "v2-")...)
	k.process.Store(command)
	k.signal.Store(&signal)
	k.at.Store(&text)
	defer k.at.Store(nil)
	output, err := command.CombinedOutput()
	return output, err == nil
}

func (k *killer) killAt(t *testing.T, text string, args ...string) {
	t.Helper()
	if output, _ := k.signalAt(t, os.Kill, text, args...); k.process.Load().ProcessState.Exited() {
		t.Fatalf("%v ended before a request with %q:\n%s", args, text, output)
	}
}

func TestReplayAndPromoteOutliveAKillAtEachStage(t *testing.T) {
	t.Parallel()
	m := newMonth(t)
	m.loadRightRules()
	k, stop := newKiller(t, m.Rig), m.keepWriting()
	k.killAt(t, `{"index":{"_index":"v2-`, "replay", "--encoding", "gb2312")
	k.killAt(t, `"key":"stream/`, "replay", "--encoding", "gb2312")
	k.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v2-", "--encoding", "gb2312")

	k.killAt(t, `"_id":"copying/`, "promote")
	k.killAt(t, `gc_deletes":"-1"`, "promote")
	k.killAt(t, `"_id":"seam/`, "promote", "--pause", "40s")
	m.indexer.WaitForLog("the promote took too long and changed nothing")
	for _, stage := range []string{"/_block/write", "/_clone/", "/_aliases", `"key":"stream/`, `{"create":{"_index":"` + m.Prefix + `_state","_id":"promoted/`, `"key":"hold/`} {
		k.killAt(t, stage, "promote")
	}
	k.Succeeds("promote", "-c", "$CONFIG", "--prefix", "v2-")
	stop()
	m.WaitForMessages(slices.Concat(m.older, m.mended)...)
	k.Succeeds("verify", "-c", "$CONFIG", "--encoding", "gb2312")
}

func TestPromoteKeepsOtherHostsAndLaterLinesWithNoIndexerRunning(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(2)
	indexer := rig.Indexer("live", quickGroup, eachLine)
	chosen, other := rig.Stream("web-1", "/a.log", 0), rig.Stream("db-1", "/a.log", 1)
	chosen.Send("a\n", " at a\n")
	other.Send("b\n", " at b\n")
	indexer.Once()
	to := time.Now().UTC().Format(time.RFC3339Nano)
	chosen.Send(" at later\n", "c\n")
	indexer.Once()

	indexer.Configure(quickGroup, indentedTraces)
	replay := []string{"replay", "-c", "$CONFIG", "--prefix", "v2-", "--host", "web-*", "--to", to, "--rate", "1MB/s"}
	second := make(chan error)
	go func() { _, _, err := indexer.Command(replay...); second <- err }()
	indexer.Succeeds(replay...)
	rig.Must(<-second)
	var found struct{ Count int }
	rig.Request(http.MethodPost, "/v2-$PREFIX-*/_refresh", "", nil)
	if rig.Request(http.MethodGet, "/v2-$PREFIX-*/_count", "", &found); found.Count != 1 {
		t.Fatalf("the replay has %d documents, want the one that began before --to", found.Count)
	}
	indexer.Refuses("was begun with", "replay", "-c", "$CONFIG", "--prefix", "v2-")
	indexer.Succeeds("promote", "-c", "$CONFIG", "--prefix", "v2-")
	chosen.Send(" at c\n")
	indexer.Once()
	rig.WaitForMessages("a\n at a\n at later", "c\n at c", "b", " at b")
}

func TestRunbookRefillsADeletedIndexIdentically(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	var files []audit.File
	for _, corpus := range loggen.Corpora {
		files = append(files, rig.Generate("web-1", corpus, 1, 100<<10))
	}
	rig.CorpusAgent("web-1").Once()
	indexer := rig.CorpusIndexer("live", quickGroup).Start()
	rig.Verify(files...)
	before := sourcesOf(rig, nil)
	rig.Request(http.MethodDelete, "/"+rig.Documents()[0].Index, "", nil)
	indexer.Runbook("replay.md", "Refill a deleted index")
	if after := sourcesOf(rig, nil); !maps.Equal(after, before) {
		t.Fatalf("%d documents came back otherwise than the %d that were there", len(after), len(before))
	}
}

func TestDiscardDeletesOnlyTheReplayAndFreesItsPrefix(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	rig.Stream("web-1", "/a.log", 0).Send("a\n")
	indexer := rig.Indexer("live", quickGroup)
	indexer.Once()
	indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v2-")
	indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v2-", "--discard")
	indexer.Succeeds("replay", "-c", "$CONFIG", "--prefix", "v2-", "--host", "other")
	var indices map[string]any
	if rig.Request(http.MethodGet, "/*$PREFIX-*/_alias", "", &indices); len(indices) != 1 || rig.Count() != 1 {
		t.Fatalf("want only the live index; have %v", indices)
	}
}

func TestReplayRefusesWhatWouldLoseOrDoubleLines(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	rig.CreateTopic(1)
	stream, indexer := rig.Stream("web-1", "/a.log", 0), rig.Indexer("live", quickGroup, eachLine)
	stream.Send("gone\n", "a\n", " at a\n")
	indexer.Refuses("nothing to refill", "replay", "-c", "$CONFIG", "--in-place")
	indexer.Once()
	deleted, err := rig.Admin().DeleteRecords(t.Context(), firstPartitionAt(rig, 1))
	rig.Must(errors.Join(err, deleted.Error()))
	indexer.Refuses("its earliest record is from 20", "replay", "-c", "$CONFIG", "--prefix", "v2-", "--from", "36h")
	indexer.Refuses("show each line twice", "replay", "-c", "$CONFIG", "--prefix", "$PREFIX-v2-")
	indexer.Refuses("--encoding", "replay", "-c", "$CONFIG", "--in-place", "--encoding", "gbk")
	indexer.Refuses("no replay with the prefix", "promote", "-c", "$CONFIG", "--prefix", "v2-")
	indexer.Configure(quickGroup, indentedTraces)
	indexer.Refuses("written under others", "replay", "-c", "$CONFIG", "--in-place")
	stream.Send("b\n")
	indexer.Once()
	indexer.Refuses("other rules", "replay", "-c", "$CONFIG", "--in-place")
	rig.WaitForMessages("gone", "a", " at a", "b")
}
