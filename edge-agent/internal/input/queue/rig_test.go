package queue

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/quota"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// rig takes the senders' turns itself, on real files, and stands in for the intakes and for Kafka.
type rig struct {
	t          *testing.T
	dir        string
	random     *rand.Rand
	disk       *fragileDisk
	host, boot string
	maxLength  int64
	config     *settings.Config
	now        time.Time

	in    *Input
	set   *input.Set
	loads []*ship.Load
	// streams are as Kafka has them, in the order of their first chunks.
	streams []*received
}

type received struct {
	id          string
	origin      chunkpb.Origin
	version     uint32
	partitions  map[string]int32 // by topic
	data        []byte           // with zeros where bytes are missing
	final       bool
	predecessor *chunkpb.Predecessor
}

const oneJournal = "sources: [{name: system, journal: true}]"

func newRig(t *testing.T, seed uint64, yaml string) *rig {
	t.Helper()
	r := &rig{t: t, dir: t.TempDir(), random: rand.New(rand.NewPCG(seed, 0)), host: "web-1", boot: "first", maxLength: chunk.MaxOffset}
	r.disk = &fragileDisk{random: r.random, synced: map[string][]byte{}, named: map[string]bool{}}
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
	r.must(config.Parse("agent.yaml", fmt.Appendf(nil, "kafka: {brokers: [127.0.0.1:1]}\nstate_dir: %q\n%s", r.dir, yaml), r.config))
	if r.in != nil {
		r.apply()
	}
}

func (r *rig) apply() {
	r.loads = nil
	r.config.Host = r.host
	r.set.Configure(r.config, func(load *ship.Load) { r.loads = append(r.loads, load) })
	for _, n := range r.in.all() {
		n.startIntake(false)
	}
}

type waitingIntake struct{}

func (waitingIntake) Run(ctx context.Context, _ Writer) error {
	<-ctx.Done()
	return nil
}

func (r *rig) start() {
	r.t.Helper()
	r.now = time.Now()
	store, err := checkpoint.Open("", checkpoint.Options{Log: zap.NewNop(), Host: r.host, Boot: r.boot, ReadOnly: true}, r.now)
	r.must(err)
	store.Renew = false // the streams must tell for themselves
	newIntake := func(*settings.Source) (Intake, error) { return waitingIntake{}, nil }
	r.in, err = open(store, r.dir, Options{Log: zap.NewNop(), Quota: new(quota.Quota), NewIntake: newIntake}, r.disk)
	r.must(err)
	r.in.maxLength = r.maxLength
	r.set = input.NewSet(store, time.Now, r.in)
	r.apply()
}

// kill takes no lock, since it may come in the middle of a step.
func (r *rig) kill() {
	if r.in == nil {
		return
	}
	for _, n := range r.in.all() {
		if n.runner != nil {
			n.runner.cancel()
		}
		for _, s := range n.streams {
			s.closeTail()
		}
	}
	r.in = nil
}

func (r *rig) reboot() {
	r.kill()
	r.must(r.disk.crash(r.dir))
	r.boot += "+"
}

func (r *rig) writer(name string) *sender {
	return r.in.all()[slices.IndexFunc(r.in.all(), func(n *sender) bool { return n.name == name && n.source != nil })]
}

func (r *rig) append(name, lines, cursor string) {
	r.t.Helper()
	r.must(r.writer(name).Append([]byte(lines), []byte(cursor)))
}

func (r *rig) turn() {
	r.now = r.now.Add(gatherFor)
	for _, n := range r.in.all() {
		n.turn(r.now, gathering)
	}
}

// deliver has Kafka take the loads that are on their way. The agent hears of it only with reply.
func (r *rig) deliver(reply bool) {
	r.t.Helper()
	for _, load := range r.loads {
		for _, record := range load.Records {
			r.receive(load.Topic, record)
		}
		if reply {
			load.Delivered(1 + r.random.Int32N(8))
		}
	}
	if reply {
		r.loads = nil
	}
}

// settle ships everything, and waits until the segments are deleted.
func (r *rig) settle() {
	r.t.Helper()
	for quiet, turns := 0, 0; quiet < 3; turns++ {
		if turns > 10_000 {
			r.t.Fatalf("it never comes to rest: %+v", r.set.Status())
		}
		r.now = r.now.Add(keepTail)
		r.turn()
		quiet++
		if len(r.loads) > 0 {
			quiet = 0
		}
		r.deliver(true)
	}
}

func (r *rig) receive(topic string, record ship.Record) {
	r.t.Helper()
	var c chunkpb.Chunk
	r.must(chunk.Decode(bytes.Clone(record.Value), &c))
	i := slices.IndexFunc(r.streams, func(s *received) bool { return s.id == string(c.Stream) })
	if i < 0 {
		i = len(r.streams)
		r.streams = append(r.streams, &received{id: string(c.Stream), partitions: map[string]int32{}, predecessor: c.Predecessor})
	}
	s := r.streams[i]
	if before, known := s.partitions[topic]; known && before != record.Partition {
		r.t.Fatalf("a stream moved from partition %d to %d", before, record.Partition)
	}
	s.partitions[topic] = record.Partition
	s.version = c.Version
	s.origin = chunkpb.Origin{}
	r.must(s.origin.UnmarshalVT(c.Origin))
	end := int(c.Offset) + len(c.Data)
	if s.final && end > len(s.data) {
		r.t.Fatal("a stream grew after its final chunk")
	}
	s.final = s.final || c.Final
	s.data = append(s.data, make([]byte, max(0, end-len(s.data)))...)
	for i, b := range c.Data {
		if had := s.data[int(c.Offset)+i]; had != 0 && had != b {
			r.t.Fatalf("the byte at %d was replaced under the same id", int(c.Offset)+i)
		}
	}
	copy(s.data[c.Offset:], c.Data)
}

// expect compares the streams in Kafka, each as source, text, and a full stop if it has ended.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	var got []string
	for _, s := range r.streams {
		got = append(got, s.origin.Source+":"+string(s.data)+map[bool]string{true: "."}[s.final])
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		r.t.Fatalf("Kafka has %q, want %q", got, want)
	}
}

func (r *rig) segments() []string {
	paths, err := filepath.Glob(filepath.Join(r.dir, Folder, "*", "*.segment"))
	r.must(err)
	return paths
}

// killed is the panic with which a fragileDisk ends the agent in the middle of a call.
type killed struct{}

// fragileDisk knows what a crash of the host could take. It can also be full, and kill its caller.
type fragileDisk struct {
	random *rand.Rand
	full   bool
	// callsLeft counts down to the call that kills, if it is not 0.
	callsLeft int
	syncs     int
	synced    map[string][]byte
	named     map[string]bool // the files whose names are durable, though they may have been removed since
}

func (d *fragileDisk) isFatal() bool {
	d.callsLeft--
	return d.callsLeft == 0
}

func (d *fragileDisk) write(file *os.File, data []byte, at int64) error {
	fatal := d.isFatal()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	const block = 4096
	noRoom := d.full && at+int64(len(data)) > (info.Size()+block-1)/block*block
	// The kernel copies a page at a time, so a kill cannot tear a write within one.
	isAtomic := at/block == (at+int64(len(data)))/block
	if noRoom || (fatal && !isAtomic) {
		data = data[:d.random.IntN(len(data))]
	}
	_, err = file.WriteAt(data, at)
	if fatal {
		panic(killed{})
	}
	if noRoom {
		return syscall.ENOSPC
	}
	return err
}

func (d *fragileDisk) syncFile(path string) (err error) {
	if d.isFatal() {
		panic(killed{})
	}
	d.syncs++
	d.synced[path], err = os.ReadFile(path)
	return err
}

func (d *fragileDisk) syncFolder(dir string) error {
	if d.isFatal() {
		panic(killed{})
	}
	maps.DeleteFunc(d.named, func(path string, _ bool) bool { return filepath.Dir(path) == dir })
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		d.named[filepath.Join(dir, entry.Name())] = true
	}
	return err
}

func (d *fragileDisk) removeAll(path string) error {
	if d.isFatal() {
		panic(killed{})
	}
	return os.RemoveAll(path)
}

// crash keeps a random part of each change that was not synced, removals too.
func (d *fragileDisk) crash(root string) error {
	files := map[string][]byte{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && (d.named[path] || d.random.IntN(2) == 0) {
			var now []byte
			now, err = os.ReadFile(path)
			files[path] = d.blend(d.synced[path], now)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(d.synced)) {
		if _, exists := files[path]; !exists && d.named[path] && d.named[filepath.Dir(path)] && d.random.IntN(4) == 0 {
			files[path] = d.synced[path]
		}
	}
	err = os.RemoveAll(filepath.Join(root, Folder))
	d.synced = files
	clear(d.named)
	for path, text := range files {
		d.named[path], d.named[filepath.Dir(path)] = true, true
		if err == nil {
			err = os.MkdirAll(filepath.Dir(path), 0o700)
		}
		if err == nil {
			err = os.WriteFile(path, text, 0o600)
		}
	}
	return err
}

func (d *fragileDisk) blend(old, now []byte) []byte {
	const sector = 64
	blended := make([]byte, len(now))
	copy(blended, old)
	for at := 0; at < len(now); at += sector {
		if d.random.IntN(8) > 0 {
			copy(blended[at:], now[at:min(len(now), at+sector)])
		}
	}
	if len(now) > len(old) && d.random.IntN(2) == 0 {
		return blended[:len(old)+d.random.IntN(len(now)-len(old))]
	}
	return blended
}

func line(number, size int) string { return fmt.Sprintf("%d %s;\n", number, strings.Repeat("x", size)) }
