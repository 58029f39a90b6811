package step

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// maxPatternBytes bounds the pattern files of one step, since they are stored with the rules.
const maxPatternBytes = 1 << 20

// ReadPatternFiles gives steps in which each patterns_dir has become definitions. Those are
// hashed and stored with the rules, so that a replay does not depend on the files. dir is where relative paths start.
func ReadPatternFiles(steps []Config, dir string) ([]Config, error) {
	return rewrite(steps, func(c *Config) error {
		if c.Grok == nil || len(c.Grok.PatternsDir) == 0 {
			return nil
		}
		files := patternFiles{definitions: map[string]string{}}
		for i, path := range c.Grok.PatternsDir {
			if path != "" && !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			if err := files.readAll(path); err != nil {
				return config.At(err, "grok", "patterns_dir", i)
			}
		}
		maps.Copy(files.definitions, c.Grok.Definitions)
		c.Grok = &Grok{Regex: c.Grok.Regex, Definitions: files.definitions}
		return nil
	})
}

// rewrite gives a copy of steps with each one changed, those in groups too. change must not write through a step's pointers.
func rewrite(steps []Config, change func(*Config) error) ([]Config, error) {
	steps = slices.Clone(steps)
	for i := range steps {
		if err := change(&steps[i]); err != nil {
			return nil, config.At(err, i)
		}
		then, thenErr := rewrite(steps[i].Steps, change)
		otherwise, elseErr := rewrite(steps[i].Else, change)
		if err := errors.Join(config.At(thenErr, i, "steps"), config.At(elseErr, i, "else")); err != nil {
			return nil, err
		}
		steps[i].Steps, steps[i].Else = then, otherwise
	}
	return steps, nil
}

// patternFiles collects definitions. Of two with one name, the later wins.
type patternFiles struct {
	definitions map[string]string
	bytes       int
}

// readAll reads a file, or those of a folder in the order of their names.
func (p *patternFiles) readAll(path string) error {
	if path == "" {
		return errors.New("name the folder that holds the pattern files")
	}
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return p.read(path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return fmt.Errorf("cannot read the folder of patterns: %w", err)
	}
	found := false
	for _, entry := range entries {
		// Editors keep their copies in hidden files and in those that end in ~.
		name, file := entry.Name(), filepath.Join(path, entry.Name())
		if info, err := os.Stat(file); name[0] == '.' || strings.HasSuffix(name, "~") || (err == nil && !info.Mode().IsRegular()) {
			continue
		}
		if err := p.read(file); err != nil {
			return err
		}
		found = true
	}
	if !found {
		return fmt.Errorf("%s holds no pattern files", path)
	}
	return nil
}

var definition = regexp.MustCompile(`^\s*(\w+)\s+(\S.*?)([ \t]*)$`)

func (p *patternFiles) read(path string) error {
	raw, err := config.ReadFile(path)
	if err == nil {
		raw, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	}
	if err != nil {
		return fmt.Errorf("cannot read a file of patterns: %w", err)
	}
	p.bytes += len(raw)
	if p.bytes > maxPatternBytes {
		return fmt.Errorf("the pattern files hold more than %v, counting up to %s; keep other files out of their folder", config.Size(maxPatternBytes), path)
	}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(raw)), "\n") {
		m := definition.FindStringSubmatch(line)
		text := strings.TrimSpace(line)
		switch {
		case text == "" || text[0] == '#':
		case !utf8.ValidString(line):
			return fmt.Errorf("%s:%d: this line is not UTF-8; save the file in that encoding", path, i+1)
		case m == nil:
			return fmt.Errorf("%s:%d: expected a name of letters, digits and _, then a space and its pattern; a comment begins with #", path, i+1)
		default:
			// Logstash requires the spaces that end a line. As they may be meant or be a slip that nobody sees, each is optional here.
			p.definitions[m[1]] = m[2] + strings.NewReplacer(" ", " ?", "\t", "\t?").Replace(m[3])
		}
	}
	return nil
}
