// Package checkpoint keeps the agent's state on disk, as a journal of changes that is
// rewritten when most of it is outdated. It stores the records of any input.
package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/proto/checkpointpb"
)

const (
	syncEvery    = 5 * time.Second
	rewriteRetry = 5 * time.Second
	// repeatsShownFor is how long lines that may have been shipped twice count as a fault of the state.
	repeatsShownFor = time.Hour
	maxLosses       = 100
)

var errUnsaved = errors.New("the state cannot be written, so a restart would ship some lines again; free space in state_dir")

// Input owns streams, and gives their records when the store asks. A record need be valid only until the next is given.
type Input interface {
	// Changes gives a record for each stream that has changed since the last call.
	Changes() iter.Seq[*checkpointpb.Record]
	// Records gives the whole record of every stream.
	Records() iter.Seq[*checkpointpb.Record]
	// Len counts the streams.
	Len() int
}

// Store is the state of one agent.
type Store struct {
	// The mutex guards the store and the streams of its inputs, so that a save sees them all at one moment.
	// Hold it to call any method but Sync and Close.
	sync.Mutex
	// Agent is saved after a call of AgentChanged.
	Agent *checkpointpb.Agent
	// Renew says that restored streams must take new ids. A crash of the host may
	// have replaced bytes that were sent, and a cloned host must not share ids.
	Renew bool
	// Damaged says that records may be missing.
	Damaged bool

	log     *zap.Logger
	journal *journal // nil if the store is read-only
	inputs  []Input
	stored  map[uint64]encodedStream // those that no input has taken yet
	lastKey uint64

	agentChanged, unsynced bool
	syncing                sync.Mutex // held by the periodic sync, so that slow ones do not pile up
	syncedAt, rewriteAfter time.Time
	err                    error // why the journal is outdated

	repeats      error // why lines may have been shipped twice at the start
	repeatsUntil time.Time
}

// Options say who opens a store.
type Options struct {
	Log *zap.Logger
	// Host is the configured name, Machine differs between clones of a disk image, and Boot between starts of the host.
	Host, Machine, Boot string
	// ReadOnly takes no lock and writes nothing.
	ReadOnly bool
	// Transient says that the state is made for one run, so its absence is no news.
	Transient bool
}

// Open locks a state folder and reads it. Register the inputs, and then call Rewrite,
// which also brings a state of an earlier format version up to date.
func Open(dir string, options Options, now time.Time) (*Store, error) {
	s := &Store{log: options.Log}
	var read *contents
	var err error
	if options.ReadOnly {
		read, err = readFolder(dir)
	} else {
		s.journal, read, err = openJournal(dir)
	}
	if err != nil {
		return nil, err
	}
	s.Agent = read.agent
	s.stored = read.streams
	s.Damaged = read.damage != nil
	for key := range s.stored {
		s.ReserveKey(key)
	}
	s.begin(dir, options, read.damage, now)
	return s, nil
}

// begin judges how the last run ended, and notes that this one has started.
func (s *Store) begin(dir string, options Options, damage error, now time.Time) {
	host := options.Host + " " + options.Machine
	crashed := s.Agent.Boot != options.Boot && !s.Agent.Stopped
	s.Renew = s.Agent.Host != host || crashed
	switch {
	case damage != nil:
		s.repeats = fmt.Errorf("the state was damaged, so some lines may be shipped again: %w", damage)
	case options.Transient:
	case s.Agent.Created == 0 && len(s.Agent.Globs) == 0:
		s.Agent.Created = now.UnixMilli()
		s.log.Info("there is no state yet, so files are shipped from start_at. If this host has shipped them before, their lines are repeated: "+
			"stop the agent, and put the folder back", zap.String("state_dir", dir))
	case crashed && len(s.stored) > 0 && !options.ReadOnly:
		s.repeats = errors.New("the host went down while the agent ran, so the lines of its last seconds may be shipped again, and a trace that was open is split")
	}
	if s.repeats != nil {
		s.repeatsUntil = now.Add(repeatsShownFor)
		s.log.Error(s.repeats.Error() + "; `indexer cat --host " + options.Host + " --from 1h` shows what was shipped")
	}
	s.Agent.Host = host
	s.Agent.Boot = options.Boot
	s.Agent.Stopped = false
}

// ReadAgent gives what a state folder says of its agent. It takes no lock.
func ReadAgent(dir string) (*checkpointpb.Agent, error) {
	read, err := readFolder(dir)
	if err != nil {
		return nil, err
	}
	return read.agent, nil
}

// Register adds an input, and offers it each stored stream. restore says whether the stream is the input's.
func (s *Store) Register(input Input, restore func(*checkpointpb.Record) bool) {
	s.inputs = append(s.inputs, input)
	for key, stored := range s.stored {
		if restore(stored.decode()) {
			delete(s.stored, key)
		}
	}
	if len(s.stored) == 0 {
		s.stored = nil // an empty map keeps its room
	}
}

// ReadOnly says whether changes are discarded.
func (s *Store) ReadOnly() bool { return s.journal == nil }

// NewKey names a new stream. Later streams have greater keys.
func (s *Store) NewKey() uint64 {
	s.lastKey++
	return s.lastKey
}

// ReserveKey keeps NewKey above a key that is in use outside the journal.
func (s *Store) ReserveKey(key uint64) { s.lastKey = max(s.lastKey, key) }

// AgentChanged has Agent saved with the next changes.
func (s *Store) AgentChanged() { s.agentChanged = true }

// Paused says whether a source is switched off.
func (s *Store) Paused(source string) bool {
	return s.Agent.Paused || slices.Contains(s.Agent.PausedSources, source)
}

// SetPaused switches one of the sources off or on, or with "" all of them.
func (s *Store) SetPaused(source string, paused bool, sources []string) {
	s.AgentChanged()
	if source == "" {
		s.Agent.Paused = paused
		s.Agent.PausedSources = nil
		return
	}
	if s.Agent.Paused {
		s.Agent.Paused = false
		s.Agent.PausedSources = slices.Clone(sources)
	}
	s.Agent.PausedSources = slices.DeleteFunc(s.Agent.PausedSources, func(other string) bool { return other == source })
	if paused {
		s.Agent.PausedSources = append(s.Agent.PausedSources, source)
	}
}

// AddLoss counts bytes that left the disk unsent.
func (s *Store) AddLoss(path string, bytes int64, now time.Time) {
	s.addLoss(&checkpointpb.Loss{Path: []byte(path), Bytes: bytes, Time: now.UnixNano()})
}

// AddMissing counts generations of a file that were not found.
func (s *Store) AddMissing(path string, generations int64, now time.Time) {
	s.addLoss(&checkpointpb.Loss{Path: []byte(path), Generations: generations, Time: now.UnixNano()})
}

// AddLostRecords counts records that a source could not take in, and gives its total for that reason.
func (s *Store) AddLostRecords(source, reason string, records int64, now time.Time) (total int64) {
	i := slices.IndexFunc(s.Agent.LostRecords, func(lost *checkpointpb.LostRecords) bool { return lost.Source == source && lost.Reason == reason })
	if i < 0 {
		i = len(s.Agent.LostRecords)
		s.Agent.LostRecords = append(s.Agent.LostRecords, &checkpointpb.LostRecords{Source: source, Reason: reason})
	}
	lost := s.Agent.LostRecords[i]
	lost.Records += records
	lost.Time = now.UnixNano()
	s.AgentChanged()
	return lost.Records
}

func (s *Store) addLoss(loss *checkpointpb.Loss) {
	s.Agent.Losses = s.Agent.Losses[max(0, len(s.Agent.Losses)+1-maxLosses):]
	s.Agent.Losses = append(s.Agent.Losses, loss)
	s.Agent.LostBytes += loss.Bytes
	s.Agent.MissingGenerations += loss.Generations
	s.AgentChanged()
}

// Save writes what has changed, so that it survives a kill.
func (s *Store) Save(now time.Time) {
	streams := 0
	for _, input := range s.inputs {
		streams += input.Len()
		for record := range input.Changes() {
			s.put(record)
		}
	}
	// This comes last, since it may say that a scan has ended, which is true only with the streams that it found.
	if s.agentChanged {
		s.agentChanged = false
		s.put(&checkpointpb.Record{Agent: s.Agent})
	}
	if s.ReadOnly() {
		return
	}
	if err := s.journal.flush(); err != nil && s.err == nil {
		s.note(err)
	}
	if (s.err != nil || s.journal.outgrown(streams)) && !now.Before(s.rewriteAfter) {
		s.Rewrite(now)
	}
}

func (s *Store) put(record *checkpointpb.Record) {
	if !s.ReadOnly() {
		s.journal.put(record)
		s.unsynced = true
	}
}

// Rewrite replaces the journal with the present state.
func (s *Store) Rewrite(now time.Time) {
	if s.ReadOnly() {
		return
	}
	err := s.journal.rewrite(s.records)
	if err != nil || s.err != nil {
		s.rewriteAfter = now.Add(rewriteRetry)
	}
	s.note(err)
}

func (s *Store) records(yield func(*checkpointpb.Record) bool) {
	if !yield(&checkpointpb.Record{Agent: s.Agent}) {
		return
	}
	for _, input := range s.inputs {
		for record := range input.Records() {
			if !yield(record) {
				return
			}
		}
	}
}

// note logs that the state has failed or recovered. Shipping goes on without a state: a full disk is when logs are needed most.
func (s *Store) note(err error) {
	summary := errUnsaved
	if !s.CanSync() {
		summary = errUnsynced
	}
	switch {
	case err == nil && s.err != nil:
		s.log.Info("the state can be written again")
	case err != nil && s.err == nil:
		s.log.Error(summary.Error(), zap.Error(err))
	}
	s.err = nil
	if err != nil {
		s.err = fmt.Errorf("%w: %w", summary, err)
	}
}

// Sync makes what was saved survive a crash of the host. It needs no lock. The next Save reports a failure.
func (s *Store) Sync() error {
	if s.ReadOnly() {
		return nil
	}
	return s.journal.sync()
}

// CanSync is false from a failed sync until the journal has been rewritten.
func (s *Store) CanSync() bool { return s.ReadOnly() || s.journal.syncFailure() == nil }

// SyncSoon starts a sync in the background, if something was saved and the last one was a while ago.
func (s *Store) SyncSoon(now time.Time) {
	if !s.unsynced || now.Sub(s.syncedAt) < syncEvery {
		return
	}
	if free := s.syncing.TryLock(); !free { // The goroutine below unlocks it.
		return
	}
	s.unsynced = false
	s.syncedAt = now
	go func() {
		defer s.syncing.Unlock()
		_ = s.Sync() // the next Save reports it
	}()
}

// Commit saves and syncs.
func (s *Store) Commit(now time.Time) error {
	s.Save(now)
	if err := s.Sync(); err != nil && s.err == nil {
		s.note(err)
	}
	return s.err
}

// Stop commits, and records that the agent was not killed.
func (s *Store) Stop(now time.Time) error {
	s.Agent.Stopped = true
	s.AgentChanged()
	s.rewriteAfter = time.Time{}
	return s.Commit(now)
}

// Fault says why the state cannot be relied on, or is nil.
func (s *Store) Fault(now time.Time) error {
	if now.Before(s.repeatsUntil) {
		return cmp.Or(s.err, s.repeats)
	}
	return s.err
}

// Close releases the folder. It writes nothing.
func (s *Store) Close() {
	if !s.ReadOnly() {
		s.journal.close()
	}
}
