package discover

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"go.uber.org/zap"
)

const (
	// A folder with more events than files is cheaper to poll than to watch,
	// for the writers too. It is muted for a while, then tried again.
	muteFor       = 30 * time.Second
	maxMutedFiles = 1024
	quietEvents   = 16
)

func (s *Scanner) followHints() {
	folders, overflow := s.watcher.take()
	if overflow {
		s.folderSweep.hurry()
		s.fileSweep.hurry()
	}
	for real, activity := range folders {
		for _, f := range slices.Clone(s.watches[real]) {
			for name := range activity.names {
				s.consider(f, name, fs.ModeIrregular)
			}
			if len(f.entries) <= maxMutedFiles && activity.events > len(f.entries)/2+quietEvents {
				s.unwatch(f)
				f.mutedUntil = s.now.Add(muteFor)
				s.eager[f] = struct{}{}
			}
		}
	}
}

func (s *Scanner) pollMuted(f *folder) {
	if s.now.After(f.mutedUntil) || len(f.entries) > maxMutedFiles {
		s.watch(f)
	}
	s.lookAtAll(f)
}

func (s *Scanner) watch(f *folder) {
	f.mutedUntil = time.Time{}
	if !s.Notifications {
		return
	}
	if s.watcher == nil {
		var err error
		s.watcher, err = s.Watchers.open()
		if err != nil {
			s.Notifications = false
			s.unwatchable = true
			s.warnOfPolling(err)
			return
		}
	}
	err := s.addWatch(f.real)
	if err == nil {
		s.watches[f.real] = append(s.watches[f.real], f)
	} else if !s.unwatchable && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		s.unwatchable = true
		s.Log.Warn("a folder cannot be watched, so changes are found by polling, which is slower; raise fs.inotify.max_user_watches",
			zap.String("folder", f.path), zap.Error(err))
	}
}

func (s *Scanner) warnOfPolling(err error) {
	s.Watchers.warned.Do(func() {
		if errors.Is(err, errNoWatcher) {
			s.Log.Info("the globs lead to more file systems than are watched, so changes on the others are found by polling", zap.Int("watched", MaxWatchers))
		} else {
			s.Log.Warn("changes are found by polling, which is slower; raise fs.inotify.max_user_instances", zap.Error(err))
		}
	})
}

func (s *Scanner) addWatch(real string) error {
	defer s.Calls.Begin(real).End()
	return s.watcher.system.add(real)
}

func (s *Scanner) unwatch(f *folder) {
	s.watches[f.real] = slices.DeleteFunc(s.watches[f.real], func(other *folder) bool { return other == f })
	if len(s.watches[f.real]) == 0 {
		delete(s.watches, f.real)
		s.watcher.remove(f.real)
	}
}
