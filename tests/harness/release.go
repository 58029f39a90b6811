package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Released is the commit of the release that users upgrade from.
const Released = "684ec80b7d4320d5e172cf6f5fc10f99a83476ac"

// Downgrade makes it the program of that release, from its next start.
func (p *Program) Downgrade() *Program {
	t := p.rig.T
	t.Helper()
	dir, name := Root(t), filepath.Base(p.binary)
	p.binary = buildOnce(t, Released[:7], name, func(path string) error { return buildReleased(dir, name, path) })
	return p
}

// Upgrade makes it today's program again, from its next start.
func (p *Program) Upgrade() *Program {
	p.rig.T.Helper()
	p.binary = Binary(p.rig.T, filepath.Base(p.binary))
	return p
}

// buildReleased builds the release from the clone's history. A commit never changes, so an earlier build is kept.
func buildReleased(clone, name, path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(path), ".build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	archive := filepath.Join(scratch, "source.tar")
	if output, err := exec.Command("git", "-C", clone, "archive", "-o", archive, Released).CombinedOutput(); err != nil {
		return fmt.Errorf("cannot read the release %.7s from git's history; if the clone is shallow, run `git fetch --unshallow`: %w\n%s", Released, err, output)
	}
	if output, err := exec.Command("tar", "-xf", archive, "-C", scratch).CombinedOutput(); err != nil {
		return fmt.Errorf("unpack the release: %w\n%s", err, output)
	}
	// Only a whole build gets the name that later runs look for.
	built := filepath.Join(scratch, "built")
	if err := goBuild(scratch, name, built, "-buildvcs=false"); err != nil {
		return err
	}
	return os.Rename(built, path)
}
