package follow

import (
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/input/file/mount"
)

const (
	// spoolAtExit is how long an exit waits for deleted files to be spooled. Kubernetes gives a pod 30 s in all.
	spoolAtExit = 20 * time.Second
)

func (f *follower) isStalled() bool { return f.calls.Own.IsStalled() }

// isWorthWaitingFor says whether an exit that has waited so long should go on waiting for the follower.
func (f *follower) isWorthWaitingFor(waited time.Duration) bool {
	patience := mount.StallAfter
	if f.descriptors.holdsUnsentNameless() {
		patience = spoolAtExit
	}
	overdue, _ := f.calls.Own.Overdue()
	return !f.calls.Retired() && max(waited, overdue) < patience
}

// noteStalls logs each file system that has stopped answering, or answers again.
func (in *Input) noteStalls() {
	var first error
	for _, f := range in.crew.all {
		point := f.calls.Own.Point
		switch stalled := f.isStalled(); {
		case stalled && f.stall == nil:
			_, path := f.calls.Own.Overdue()
			f.stall = fmt.Errorf("the file system at %s does not answer, so its files wait; mend its server or disk, or detach it with umount -l (a call about %s hangs)", point, path)
			f.stallLogged = in.warnings.allow()
			if f.stallLogged {
				in.options.Log.Error(f.stall.Error())
			}
		case !stalled && f.stall != nil:
			f.stall = nil
			if f.stallLogged {
				in.options.Log.Info("the file system answers again", zap.String("mount", point))
			}
		}
		if first == nil {
			first = f.stall
		}
	}
	if first == nil {
		in.stall.Store(nil)
	} else {
		in.stall.Store(new(first))
	}
}

// Stall gives the fault of a file system that does not answer, or nil. It takes no lock.
func (in *Input) Stall() error {
	if err := in.stall.Load(); err != nil {
		return *err
	}
	return nil
}
