package follow

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/identity"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
)

// saveLevel is how much of a stream's record is outdated.
type saveLevel uint8

const (
	saveProgress saveLevel = iota + 1
	saveAll
	saveNothing // it is forgotten
)

const rewriteRetry = 5 * time.Second

func (t *Tailer) load(config *settings.Config, lookOnly bool) (err error) {
	var state *checkpoint.State
	if lookOnly {
		state, err = checkpoint.Read(config.StateDir)
	} else {
		t.journal, state, err = checkpoint.Open(config.StateDir)
	}
	if err != nil {
		return err
	}
	t.meta = state.Meta
	// A crash of the host may have replaced bytes that were sent, and a clone must not share ids.
	host, boot := config.Host+" "+identity.Machine(), identity.Boot()
	crashed := t.meta.Boot != boot && !t.meta.Stopped
	renew := t.meta.Host != host || crashed
	switch {
	case state.Damage != nil:
		t.noteRepeats(config.Host, fmt.Errorf("the state was damaged, so some lines may be shipped again: %w", state.Damage))
	case t.meta.Globs == nil:
		t.meta.Globs, t.meta.Created = map[string]time.Time{}, t.now.UnixMilli()
		if !lookOnly {
			t.log.Info("there is no state yet, so files are shipped from start_at. If this host has shipped them before, their lines are repeated: "+
				"stop the agent, and put the folder back", zap.String("state_dir", config.StateDir))
		}
	case crashed && len(state.Streams) > 0 && !lookOnly:
		t.noteRepeats(config.Host, errors.New("the host went down while the agent ran, so the lines of its last seconds may be shipped again, and a trace that was open is split"))
	}
	t.meta.Host, t.meta.Boot, t.meta.Stopped = host, boot, false
	t.streams = make(map[uint64]*stream, len(state.Streams))
	for _, record := range state.Streams {
		t.restore(&stream{Stream: record}, renew)
	}
	for _, key := range t.spool.Keys() {
		t.lastKey = max(t.lastKey, key)
		if s := t.streams[key]; (s == nil || s.Spooled.End == 0) && !lookOnly && state.Damage == nil {
			t.spool.Remove(key)
		}
	}
	return nil
}

// repeatsShownFor is how long lines that may have been shipped twice count as a fault of the state.
const repeatsShownFor = time.Hour

func (t *Tailer) noteRepeats(host string, cause error) {
	t.repeats, t.repeatsUntil = cause, t.now.Add(repeatsShownFor)
	t.log.Error(cause.Error() + "; `indexer cat --host " + host + " --from 1h` shows what was shipped")
}

func (t *Tailer) restore(s *stream, renew bool) {
	if renew {
		// An unterminated line that Kafka has is sent again only if it grows.
		s.renew()
		s.Partition = checkpoint.NoPartition
	}
	// Device numbers can change when the host starts.
	if info, err := identity.Stat(s.Location); err == nil && info.Inode == s.File.Inode {
		s.File.Device = info.Device
	}
	if t.streams[s.Key] = s; s.File != noFile {
		t.byFile[s.File] = s
	}
	t.lastKey = max(t.lastKey, s.Key)
}

func (t *Tailer) changed(s *stream, level saveLevel) {
	if s.save == 0 {
		t.unsaved = append(t.unsaved, s)
	}
	s.save = max(s.save, level)
}

// save writes what has changed, so that it survives a kill.
func (t *Tailer) save() {
	if t.metaChanged {
		t.journal.PutMeta(&t.meta)
	}
	for _, s := range t.unsaved {
		switch s.save {
		case saveProgress:
			t.journal.PutProgress(s.Stream)
		case saveAll:
			t.journal.Put(s.Stream)
		case saveNothing:
			t.journal.Forget(s.Stream)
		}
	}
	t.unsynced = t.unsynced || t.metaChanged || len(t.unsaved) > 0
	t.markSaved()
	if err := t.journal.Flush(); err != nil && t.stateErr == nil {
		t.noteState(err)
	}
	if (t.stateErr != nil || t.journal.Outgrown(len(t.streams))) && !t.now.Before(t.retryAt) {
		t.rewrite()
	}
}

// commit makes what has changed survive a crash of the host.
func (t *Tailer) commit() error {
	t.save()
	return cmp.Or(t.stateErr, t.journal.Sync())
}

func (t *Tailer) markSaved() {
	for _, s := range t.unsaved {
		s.save = 0
	}
	t.unsaved, t.metaChanged = nil, false
}

func (t *Tailer) rewrite() {
	err := t.journal.Rewrite(&t.meta, func(yield func(*checkpoint.Stream) bool) {
		for _, s := range t.streams {
			if !yield(s.Stream) {
				return
			}
		}
	})
	if t.noteState(err); err == nil {
		t.markSaved()
	} else {
		t.retryAt = t.now.Add(rewriteRetry)
	}
}

// noteState lets shipping go on without a state: a full disk is when logs are needed most.
func (t *Tailer) noteState(err error) {
	switch {
	case err == nil && t.stateErr != nil:
		t.log.Info("the state can be written again")
	case err != nil && t.stateErr == nil:
		t.log.Error(errUnsaved.Error(), zap.Error(err))
	}
	if t.stateErr = nil; err != nil {
		t.stateErr = fmt.Errorf("%w: %w", errUnsaved, err)
	}
}

var errUnsaved = errors.New("the state cannot be written, so a restart would ship some lines again; free space in state_dir")
