package settings

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// Globs are patterns of paths, with ** for any number of folders.
type Globs []string

// Find gives the first glob that matches the absolute path, or "".
func (g Globs) Find(file string) string {
	file = filepath.ToSlash(file)
	for _, glob := range g {
		if doublestar.MatchUnvalidated(glob, file) {
			return glob
		}
	}
	return ""
}

// Match says whether any glob matches the absolute path.
func (g Globs) Match(file string) bool { return g.Find(file) != "" }

// Resolve checks the globs and makes them absolute.
func (g Globs) Resolve() error {
	var errs []error
	for i, glob := range g {
		var err error
		g[i], err = resolve(filepath.ToSlash(glob))
		errs = append(errs, config.At(err, i))
	}
	return errors.Join(errs...)
}

// resolveFilters lets a bare name such as *.gz match in any folder.
func (g Globs) resolveFilters() error {
	var errs []error
	for i, glob := range g {
		glob = filepath.ToSlash(glob)
		if glob != "" && !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		resolved, err := resolve(glob)
		g[i] = glob
		if !strings.HasPrefix(glob, "**/") {
			g[i] = resolved
		}
		errs = append(errs, config.At(err, i))
	}
	return errors.Join(errs...)
}

var escapeMeta = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

func resolve(glob string) (string, error) {
	malformed := func(part string) bool { return !doublestar.ValidatePattern(part) }
	if glob == "" || slices.ContainsFunc(strings.Split(glob, "/"), malformed) {
		return "", fmt.Errorf("%q is not a glob; close each [ and { before the next /", glob)
	}
	if filepath.IsAbs(glob) {
		return path.Clean(glob), nil
	}
	base, rest := ".", glob
	if below, found := strings.CutPrefix(glob, "~/"); found {
		base, rest = "~/", below
	}
	base, err := absolute(base)
	return path.Join(escapeMeta.Replace(filepath.ToSlash(base)), rest), err
}

func absolute(file string) (string, error) {
	if below, found := strings.CutPrefix(file, "~/"); found {
		home, err := os.UserHomeDir()
		return filepath.Join(home, below), err
	}
	return filepath.Abs(file)
}
