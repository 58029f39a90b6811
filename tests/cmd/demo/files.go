package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tailrace-logs/tailrace/tests/audit"
	"github.com/tailrace-logs/tailrace/tests/harness"
)

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`)

// ownFiles finds the user's readable files, each under one name, and gives a glob for just each one.
func ownFiles(rig *harness.Rig, patterns string) (files []audit.File, globs []string) {
	var seen []os.FileInfo
	for pattern := range strings.FieldsSeq(patterns) {
		pattern, err := filepath.Abs(pattern)
		rig.Must(err)
		paths, err := doublestar.FilepathGlob(pattern)
		rig.Must(err)
		for _, path := range paths {
			info, err := readable(path)
			if err != nil {
				fmt.Printf("Leaving out: %v\n", err)
			} else if !slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
				seen = append(seen, info)
				files = append(files, audit.File{Host: host, Path: path, Growing: true})
				globs = append(globs, globEscaper.Replace(path))
			}
		}
	}
	if len(files) == 0 {
		rig.T.Fatalf("no readable file matches LOGS=%q; give globs such as '/var/log/*.log', separated by spaces", patterns)
	}
	return files, globs
}

func readable(path string) (os.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return info, file.Close()
}
