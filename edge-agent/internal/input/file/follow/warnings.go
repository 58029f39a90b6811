package follow

import (
	"errors"
	"io/fs"
	"time"

	"go.uber.org/zap"
)

const warningsAMinute = 20

// warnings keeps a fault of thousands of files from flooding the log.
type warnings struct {
	log   *zap.Logger
	clock func() time.Time
	since time.Time
	count int
}

func (w *warnings) allow() bool {
	if now := w.clock(); now.Sub(w.since) > time.Minute {
		w.since = now
		w.count = 0
	}
	w.count++
	if w.count == warningsAMinute+1 {
		w.log.Warn("more files have faults than are logged; edge-agent status lists them all")
	}
	return w.count <= warningsAMinute
}

func (w *warnings) unread(path string, err error) {
	if w.allow() {
		w.log.Warn("a file is not read", zap.String("file", path), zap.String("reason", explain(err)))
	}
}

func explain(err error) string {
	if errors.Is(err, fs.ErrPermission) {
		return "permission denied; let the agent's user read it"
	}
	return err.Error()
}
