// Package input runs the agent's inputs as one, on the checkpoint store and the shipper that they share, and says how they are doing.
package input

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/ship"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// ErrReload is the cause with which a run ends when another is to follow at once.
var ErrReload = errors.New("the config is being reloaded")

// Input ships the sources of its kinds, and ignores the others. It is safe to share. Call it without the store's mutex.
type Input interface {
	// Configure comes before each run.
	Configure(*settings.Config, *ship.Shipper)
	// Run ships until ctx ends, and then for a few seconds what is waiting.
	Run(ctx context.Context)
	// RunOnce ships until the sources have no more, and fails if ctx ends first.
	RunOnce(ctx context.Context) error
	// Progress grows during RunOnce, unless the input waits for Kafka or for a disk.
	Progress() uint64
	// Summary has the input's own part of the totals, and the entries that Entries lacks.
	Summary() Status
	// Entries lists what the input reads.
	Entries() iter.Seq[Entry]
	// Brief is Summary with about so many of the entries that matter most.
	Brief(entries int) Status
	Close()
}

// Set is all the inputs of an agent. It is safe to share.
type Set struct {
	store  *checkpoint.Store
	inputs []Input
	clock  func() time.Time
	config *settings.Config // guarded by the store's mutex
}

// NewSet takes over a store, and the inputs that were opened on it.
func NewSet(store *checkpoint.Store, clock func() time.Time, inputs ...Input) *Set {
	return &Set{store: store, inputs: inputs, clock: clock}
}

// Sync makes what was saved survive a crash of the host.
func (s *Set) Sync() error { return s.store.Sync() }

// Configure prepares a run by a config with the same state folder. Loads go to carry.
func (s *Set) Configure(config *settings.Config, carry func(*ship.Load)) {
	shipper := ship.New(config, s.store, carry)
	s.store.Lock()
	s.config = config
	s.store.Unlock()
	for _, input := range s.inputs {
		input.Configure(config, shipper)
	}
}

// Run ships until ctx ends, and then for a few seconds what is waiting.
func (s *Set) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, input := range s.inputs {
		running.Go(func() { input.Run(ctx) })
	}
	running.Wait()
}

// RunOnce ships until the sources have no more.
func (s *Set) RunOnce(ctx context.Context) error {
	errs := make([]error, len(s.inputs))
	var running sync.WaitGroup
	for i, input := range s.inputs {
		running.Go(func() { errs[i] = input.RunOnce(ctx) })
	}
	running.Wait()
	return errors.Join(slices.Compact(errs)...) // the end of ctx may be the cause of all
}

// Progress grows during RunOnce, unless every input that has work waits for Kafka or for a disk.
func (s *Set) Progress() (sum uint64) {
	for _, input := range s.inputs {
		sum += input.Progress()
	}
	return sum
}

// SetPaused switches shipping off or on, for one source or with "" for all.
func (s *Set) SetPaused(name string, paused bool) error {
	s.store.Lock()
	defer s.store.Unlock()
	var names []string
	for _, source := range s.config.Sources {
		names = append(names, source.Name)
	}
	// A source that was removed while it was paused may still have a backlog to let go.
	known := slices.Contains(names, name) || (!paused && slices.Contains(s.store.Agent.PausedSources, name))
	if name != "" && !known {
		return config.Unknown("source", name, names)
	}
	s.store.SetPaused(name, paused, names)
	return s.store.Commit(s.clock())
}

// Summary is a status without the entries that Entries gives.
func (s *Set) Summary() Status { return s.sum(Input.Summary) }

// Totals is a status without any entries.
func (s *Set) Totals() Totals { return s.Summary().Totals }

// Brief is a status with only the entries that matter most, those that fail first.
func (s *Set) Brief(entries int) Status {
	status := s.sum(func(input Input) Status { return input.Brief(entries) })
	failing := slices.DeleteFunc(slices.Clone(status.Entries), func(e Entry) bool { return e.State != Failing })
	others := slices.DeleteFunc(status.Entries, func(e Entry) bool { return e.State == Failing })
	status.Entries = slices.Concat(failing, others)[:min(entries, len(failing)+len(others))]
	return status
}

// Status is the summary and all of Entries. With many files it takes much memory.
func (s *Set) Status() Status {
	status := s.Summary()
	status.Entries = slices.AppendSeq(status.Entries, s.Entries())
	return status
}

// Entries lists what each input reads.
func (s *Set) Entries() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for _, input := range s.inputs {
			for entry := range input.Entries() {
				if !yield(entry) {
					return
				}
			}
		}
	}
}

func (s *Set) sum(of func(Input) Status) Status {
	status := s.stored()
	for _, input := range s.inputs {
		status.Add(of(input))
	}
	return status
}

// stored is the part of the status that the store keeps.
func (s *Set) stored() Status {
	s.store.Lock()
	defer s.store.Unlock()
	agent := s.store.Agent
	status := Status{
		LostBytes: agent.LostBytes, MissingGenerations: agent.MissingGenerations, Paused: agent.Paused, StateCreated: agent.Created,
		Entries: []Entry{},
	}
	for _, source := range s.config.Sources {
		if slices.Contains(agent.PausedSources, source.Name) {
			status.PausedSources = append(status.PausedSources, source.Name)
		}
	}
	if err := s.store.Fault(s.clock()); err != nil {
		status.StateError = err.Error()
	}
	for _, loss := range agent.Losses {
		status.Losses = append(status.Losses, Loss{Path: string(loss.Path), Bytes: loss.Bytes, Generations: loss.Generations, Time: time.Unix(0, loss.Time).UTC()})
	}
	for _, lost := range agent.LostRecords {
		status.LostRecords += lost.Records
		status.Drops = append(status.Drops, Drop{Source: lost.Source, Reason: lost.Reason, Records: lost.Records, Time: time.Unix(0, lost.Time).UTC()})
	}
	return status
}

// Close closes the inputs, saves the state and releases its folder.
func (s *Set) Close() error {
	for _, input := range s.inputs {
		input.Close()
	}
	s.store.Lock()
	defer s.store.Unlock()
	defer s.store.Close()
	return s.store.Stop(s.clock())
}
