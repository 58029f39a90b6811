package syslog

import (
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/internal/cli"
)

// notes logs what senders do wrong, each kind at most once a minute, so that no sender can fill the agent's log.
type notes struct {
	log *zap.Logger

	mu    sync.Mutex
	kinds map[string]noted
}

type noted struct {
	at     time.Time
	unsaid int
}

func newNotes(log *zap.Logger) *notes { return &notes{log: log, kinds: map[string]noted{}} }

// warn takes a constant text, which names the kind.
func (n *notes) warn(text string, fields ...zap.Field) {
	n.mu.Lock()
	defer n.mu.Unlock()
	last := n.kinds[text]
	if time.Since(last.at) < time.Minute {
		last.unsaid++
		n.kinds[text] = last
		return
	}
	n.kinds[text] = noted{at: time.Now()}
	if last.unsaid > 0 {
		fields = append(fields, zap.Int("others_since_last_warning", last.unsaid))
	}
	n.log.Warn(text, fields...)
}

// cause is for an error that may quote what a sender sent.
func cause(err error) zap.Field {
	text := err.Error()
	return zap.String("error", cli.Printable(text[:min(len(text), 300)]))
}
