package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const journalRemoteWrapper = `#!/bin/sh
root=$(dirname "$0")
LD_LIBRARY_PATH=$(echo "$root"/usr/lib/*-linux-*) exec "$(find "$root" -path '*/lib/systemd/systemd-journal-remote')" "$@"
`

// JournalRemote gives the path of systemd-journal-remote, which writes journal files. It shares
// a library with the installed systemd, so it is fetched in that version, and only unpacked.
func JournalRemote(ctx context.Context) (string, error) {
	version, err := exec.CommandContext(ctx, "dpkg-query", "--show", "--showformat=${Version}", "systemd").Output()
	if err != nil {
		return "", fmt.Errorf("the tests of the journal need Debian and `apt-get install systemd`: %w", err)
	}
	dir, err := download("systemd-journal-remote-"+string(version), func(dir string) error {
		return unpackDebian(ctx, dir, "run", journalRemoteWrapper, "systemd-journal-remote="+string(version), "libmicrohttpd12")
	})
	return filepath.Join(dir, "run"), err
}

// unpackDebian unpacks packages in dir, where installing them would set up services, and adds a script that runs their program.
func unpackDebian(ctx context.Context, dir, scriptName, script string, packages ...string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	const commands = `apt-get download -qq "$@"; for deb in *.deb; do dpkg -x "$deb" .; done`
	unpack := exec.CommandContext(ctx, "sh", append([]string{"-ec", commands, "sh"}, packages...)...)
	unpack.Dir = dir
	if output, err := unpack.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot fetch %s, which needs Debian and `apt-get update`: %w\n%s", packages[0], err, output)
	}
	return os.WriteFile(filepath.Join(dir, scriptName), []byte(script), 0o755)
}
