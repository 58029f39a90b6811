package follow

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/discover"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/mount"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/quota"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// rig drives an input by polling alone, on real files and a clock of its own. It waits for the followers after each step.
type rig struct {
	t       *testing.T
	dir     string
	now     time.Time
	config  *settings.Config
	options Options
	logs    *observer.ObservedLogs
	in      *rigged
	// mounts are the folders below logs/ that pass for other file systems, each of the type that it is named after.
	mounts []string
	loads  []*ship.Load // on their way

	// away holds every load back. With deaf, Kafka takes the load and its reply is held back.
	away, deaf bool
	refusing   string            // a topic whose loads never arrive
	byTopic    map[string]string // the first bytes that each has got
	// loadsPerPoll is the speed of Kafka.
	loadsPerPoll  int
	streams       []*received
	chunkBytes    int
	largestBuffer int // that a chunk was a part of
}

// rigged is the file input, seen and steered as the agent does it.
type rigged struct {
	*Input
	set *input.Set
}

func (in *rigged) Totals() input.Totals { return in.set.Totals() }
func (in *rigged) Status() Status       { return in.set.Status() }
func (in *rigged) Close() error         { return in.set.Close() }

func (in *rigged) SetPaused(name string, paused bool) error { return in.set.SetPaused(name, paused) }

// received is a stream as Kafka has it.
type received struct {
	// reopened says that bytes came after a final chunk, which has made the indexer end the open line and event.
	reopened  bool
	id        string
	origin    *chunkpb.Origin
	partition int32
	start     uint64 // the offset of data
	data      []byte
	earlier   []byte // what came before skipped bytes
	final     bool
	missing   uint64

	predecessor    *received
	predecessorEnd uint64
}

// rigLag keeps the rig's clock behind the births of its files, which cannot be set, so that these count for nothing.
const rigLag = 30 * 24 * time.Hour

const oneLog = `sources: [{paths: [$DIR/logs/a.log]}]`

func newRig(t *testing.T, yaml string) *rig {
	t.Helper()
	t.Parallel()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	core, logs := observer.New(zap.WarnLevel)
	r := &rig{t: t, dir: dir, now: time.Now().Add(-rigLag), logs: logs, options: Options{Log: zap.New(core)}, loadsPerPoll: 100, byTopic: map[string]string{}}
	r.options.Clock = func() time.Time { return r.now }
	r.must(err)
	r.must(os.Mkdir(r.path(""), 0o755))
	r.configure(yaml)
	t.Cleanup(r.kill)
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) configure(yaml string) {
	r.t.Helper()
	r.config = settings.Default()
	text := "kafka: {brokers: [127.0.0.1:1]}\nhost: test\nstate_dir: $DIR/state\n" + yaml
	r.must(config.Parse("agent.yaml", []byte(strings.ReplaceAll(text, "$DIR", r.dir)), r.config))
	if r.in != nil {
		r.apply()
	}
}

func (r *rig) apply() {
	r.loads = nil
	r.in.set.Configure(r.config, func(load *ship.Load) { r.loads = append(r.loads, load) })
	r.quiet()
}

// quiet waits until no follower has anything to do, or else hangs.
func (r *rig) quiet() {
	r.in.store.Lock()
	defer r.in.store.Unlock()
	r.in.crew.await(func() bool {
		return !slices.ContainsFunc(r.in.crew.all, func(f *follower) bool { return !f.isIdle() && !f.isStalled() })
	})
}

// locked runs a step that must not overlap with a follower's.
func (r *rig) locked(step func()) {
	r.in.store.Lock()
	defer r.in.store.Unlock()
	step()
}

func (r *rig) open() {
	r.t.Helper()
	store, err := r.openStore()
	r.must(err)
	r.options.Mounts = mount.NewTable(r.mountInfo)
	r.options.Room = new(quota.Quota).Share()
	files := Open(store, r.config.StateDir, r.options)
	r.in = &rigged{files, input.NewSet(store, r.options.Clock, files)}
	r.apply()
}

func (r *rig) openStore() (*checkpoint.Store, error) {
	options := checkpoint.Options{Log: r.options.Log, Host: r.config.Host, Machine: identity.Machine(), Boot: identity.Boot()}
	return checkpoint.Open(r.config.StateDir, options, r.options.Clock())
}

func (r *rig) mountInfo() (text string, changed bool) {
	for _, name := range r.mounts {
		text += fmt.Sprintf("1 1 %[1]s / %[2]s rw - %[1]s none rw\n", name, strings.ReplaceAll(r.path(name), " ", `\040`))
	}
	return text, true
}

func (r *rig) openStreams() (open []*stream) {
	for _, f := range r.in.crew.all {
		open = append(open, f.descriptors.open...)
	}
	return open
}

func (r *rig) lostBytes() int64 { return r.in.Totals().LostBytes }

func (r *rig) start() {
	r.t.Helper()
	r.open()
	r.ship()
}

func (r *rig) stop() {
	r.t.Helper()
	r.must(r.in.Close())
	r.in = nil
}

func (r *rig) kill() {
	if r.in == nil {
		return
	}
	r.locked(func() {
		for _, f := range r.in.crew.all {
			f.retire()
		}
	})
	r.in.store.Close()
	r.in = nil
}

// run lets time pass.
func (r *rig) run(d time.Duration) {
	r.t.Helper()
	for end := r.now.Add(d); r.now.Before(end); {
		r.now = r.now.Add(discover.Interval)
		if r.in != nil {
			r.locked(r.in.poll)
			r.quiet()
			r.ship()
		}
	}
}

func (r *rig) poll() { r.run(discover.Interval) }

// settle lasts until every timer but the one for forgetting has run out.
func (r *rig) settle() { r.run(45 * time.Second) }

// ship stands in for the courier and for Kafka.
func (r *rig) ship() {
	r.t.Helper()
	for round := 0; round < r.loadsPerPoll && len(r.loads) > 0 && !r.away; round++ {
		loads := slices.DeleteFunc(slices.Clone(r.loads), func(load *ship.Load) bool { return load.Topic == r.refusing })
		for _, load := range loads {
			for _, record := range load.Records {
				r.receive(record.Value, load.Topic, record.Partition)
			}
		}
		if r.deaf {
			break
		}
		r.loads = nil
		r.locked(func() {
			for _, load := range loads {
				load.Delivered(12)
			}
		})
		r.quiet()
	}
	r.locked(func() { r.in.store.Save(r.now) })
}

// receive holds each chunk to the contract.
func (r *rig) receive(value []byte, topic string, partition int32) {
	r.t.Helper()
	r.largestBuffer = max(r.largestBuffer, cap(value))
	var c chunkpb.Chunk
	r.must(chunk.Decode(value, &c))
	i := slices.IndexFunc(r.streams, func(s *received) bool { return s.id == string(c.Stream) })
	if i < 0 {
		i = len(r.streams)
		r.streams = append(r.streams, &received{id: string(c.Stream), partition: partition})
	}
	s := r.streams[i]
	if len(r.byTopic[topic]) < 1000 {
		r.byTopic[topic] += string(c.Data)
	}
	if c.Offset == c.Skipped {
		r.receivePredecessor(s, &c)
	}
	s.origin = new(chunkpb.Origin)
	r.must(s.origin.UnmarshalVT(c.Origin))
	if partition != s.partition || len(c.Data) > chunk.MaxData {
		r.t.Fatalf("%s: a chunk of %d bytes went to partition %d, and its stream to %d", s.origin.Path, len(c.Data), partition, s.partition)
	}
	if next := s.start + uint64(len(s.data)); c.Offset > next {
		s.missing += c.Offset - next - min(c.Skipped, c.Offset-next)
		s.start = c.Offset
		s.earlier = append(s.earlier, s.data...)
		s.data = nil
	}
	if c.Offset < s.start {
		return
	}
	had := s.data[c.Offset-s.start:]
	both := min(len(had), len(c.Data))
	if !bytes.Equal(had[:both], c.Data[:both]) {
		r.t.Fatalf("%s: the bytes at %d were %.80q and are now %.80q", s.origin.Path, c.Offset, had, c.Data)
	}
	s.reopened = s.reopened || (s.final && len(c.Data) > both)
	s.data = append(s.data, c.Data[both:]...)
	s.final = c.Final
	r.chunkBytes += len(c.Data)
}

func (r *rig) receivePredecessor(s *received, c *chunkpb.Chunk) {
	r.t.Helper()
	var former *received
	if i := slices.IndexFunc(r.streams, func(s *received) bool { return s.id == string(c.Predecessor.GetStream()) }); i >= 0 {
		former = r.streams[i]
	}
	end, resent := c.Predecessor.GetEnd(), s.origin != nil
	switch {
	case resent && (former != s.predecessor || end != s.predecessorEnd):
		r.t.Fatalf("%s has changed its predecessor", s.origin.Path)
	case c.Predecessor == nil || resent:
	case former == nil || former.partition != s.partition || former.start+uint64(len(former.data)) < end:
		r.t.Fatalf("the partition lacks the %d bytes of a predecessor", end)
	case slices.ContainsFunc(r.streams, func(other *received) bool { return other.predecessor == former }):
		r.t.Fatalf("%s has two successors", former.origin.Path)
	}
	s.predecessor, s.predecessorEnd = former, end
}

func (s *received) text() string { return string(s.earlier) + string(s.data) }

// expect takes each stream as its path below logs/, a colon and its bytes, in any order.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	var got []string
	for _, s := range r.streams {
		got = append(got, strings.TrimPrefix(s.origin.Path, r.path("")+"/")+":"+s.text())
		if s.missing > 0 {
			r.t.Errorf("%s has a gap of %d bytes", s.origin.Path, s.missing)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		r.t.Fatalf("Kafka has %d streams:\n%s\nwant %d:\n%s", len(got), abridge(got), len(want), abridge(want))
	}
}

// expectAll is expect, and nothing counted as lost.
func (r *rig) expectAll(want ...string) {
	r.t.Helper()
	r.expect(want...)
	if r.lostBytes() != 0 {
		r.t.Fatalf("counted as lost: %v", r.in.Status().Losses)
	}
}

func abridge(streams []string) string {
	var text strings.Builder
	for _, s := range streams[:min(len(streams), 20)] {
		fmt.Fprintf(&text, "%7d %.50q … %q\n", len(s), s, s[max(min(50, len(s)), len(s)-30):])
	}
	return text.String()
}

func (r *rig) entry(name string) Entry {
	r.t.Helper()
	for _, entry := range r.in.Status().Entries {
		if entry.Path == r.path(name) {
			return entry
		}
	}
	r.t.Fatalf("status lacks %s: %+v", name, r.in.Status())
	return Entry{}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, "logs", name) }

// touch gives files and their folders the rig's time.
func (r *rig) touch(names ...string) {
	r.now = r.now.Add(time.Millisecond)
	for _, name := range names {
		if err := os.Chtimes(r.path(name), r.now, r.now); !errors.Is(err, fs.ErrNotExist) {
			r.must(err)
		}
	}
}

func (r *rig) touchFolders(name string) {
	for name != "." {
		name = filepath.Dir(name)
		r.touch(name)
	}
}

func (r *rig) append(name, text string) {
	r.t.Helper()
	file := r.writer(name, os.O_APPEND)
	r.write(file, text)
	r.must(file.Close())
}

func (r *rig) writer(name string, flag int) *os.File {
	r.t.Helper()
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	_, absent := os.Stat(r.path(name))
	file, err := os.OpenFile(r.path(name), os.O_WRONLY|os.O_CREATE|flag, 0o644)
	r.must(err)
	if absent != nil {
		r.touchFolders(name)
	}
	return file
}

func (r *rig) write(file *os.File, text string) {
	r.t.Helper()
	_, err := file.WriteString(text)
	r.must(err)
	r.now = r.now.Add(time.Millisecond)
	r.must(os.Chtimes(fmt.Sprint("/proc/self/fd/", file.Fd()), r.now, r.now))
}

func (r *rig) read(name string) string {
	r.t.Helper()
	text, err := os.ReadFile(r.path(name))
	r.must(err)
	return string(text)
}

func (r *rig) rename(from, to string) {
	r.t.Helper()
	r.must(os.MkdirAll(filepath.Dir(r.path(to)), 0o755))
	r.must(os.Rename(r.path(from), r.path(to)))
	r.touchFolders(from)
	r.touchFolders(to)
}

func (r *rig) remove(name string) {
	r.t.Helper()
	r.must(os.RemoveAll(r.path(name)))
	r.touchFolders(name)
}

func (r *rig) truncate(name string) {
	r.t.Helper()
	r.must(os.Truncate(r.path(name), 0))
	r.touch(name)
}

func (r *rig) link(target, name string) {
	r.t.Helper()
	_ = os.Remove(r.path(name))
	r.must(os.Symlink(target, r.path(name)))
	r.touchFolders(name)
}

func (r *rig) copyTruncate(name, to string) {
	r.append(to, r.read(name))
	r.truncate(name)
}

func (r *rig) compress(name string) {
	r.append(name+".gz", packed(r.read(name)))
	r.remove(name)
}

func packed(text string) string {
	var archive bytes.Buffer
	w, _ := gzip.NewWriterLevel(&archive, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return archive.String()
}

// lines makes text that differs for each tag.
func lines(tag string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "%s line %d, %x\n", tag, i, uint32(i)*2654435761)
	}
	return text.String()
}

var header = strings.Repeat("# the same header in every file\n", 128)
