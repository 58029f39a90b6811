package follow

import (
	"errors"
	"io/fs"
	"time"

	"go.uber.org/zap"
)

const warningsAMinute = 20

// throttle keeps a fault of thousands of files from flooding the log.
type throttle struct {
	since time.Time
	count int
}

func (w *throttle) allow(t *Tailer) bool {
	if t.now.Sub(w.since) > time.Minute {
		w.since, w.count = t.now, 0
	}
	if w.count++; w.count == warningsAMinute+1 {
		t.log.Warn("more files have faults than are logged; edge-agent status lists them all")
	}
	return w.count <= warningsAMinute
}

func (t *Tailer) warnUnread(path string, err error) {
	if t.warnings.allow(t) {
		t.log.Warn("a file is not read", zap.String("file", path), zap.String("reason", explain(err)))
	}
}

func explain(err error) string {
	if errors.Is(err, fs.ErrPermission) {
		return "permission denied; let the agent's user read it"
	}
	return err.Error()
}
