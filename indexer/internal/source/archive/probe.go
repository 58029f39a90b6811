package archive

import (
	"context"
	"crypto/rand"
	"io"
	"strings"

	"github.com/tailrace-logs/tailrace/internal/checkup"
)

// probeKey is always the same, so that a user who may not delete leaves one object at most.
const probeKey = ".check"

// Probe tries all that the archive needs of its storage. It changes nothing that any reader sees.
func (a *Archive) Probe(ctx context.Context, report *checkup.Report) {
	if dir, inFolder := a.Config.Folder(); inFolder {
		report.Folder("archive.url", dir)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 2*checkup.Patience)
	defer cancel()
	if _, err := a.Store.Folders(ctx); !report.Add("List "+a.String(), err) {
		return
	}
	text := rand.Text()
	if !report.Add("Write to "+a.String(), a.Store.Put(ctx, probeKey, io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))))) {
		return
	}
	report.Add("Read from "+a.String(), a.Store.Get(ctx, probeKey, 1, make([]byte, 1)))
	if err := a.Store.Delete(ctx, probeKey); err == nil || !a.Config.Retention.IsZero() {
		report.Add("Delete from "+a.String(), err)
	}
}
