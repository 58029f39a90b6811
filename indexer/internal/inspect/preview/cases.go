package preview

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/internal/config"
)

const (
	logSuffix      = ".log"
	expectedSuffix = ".expected.json"
	originSuffix   = ".origin.yaml"
)

// Suite is a folder of cases. A case is a sample log, the documents expected of it, and perhaps its origin.
type Suite struct {
	Dir   string
	Rules *pipeline.Set
	// Topic is that of the cases that name none.
	Topic string
	// Update writes the expected documents instead of comparing them.
	Update bool
}

// Run reports on each case, and fails if any does.
func (s Suite) Run(ctx context.Context, out io.Writer) error {
	names, err := s.names()
	if err != nil {
		return err
	}
	failed := 0
	for _, name := range names {
		err := s.run(ctx, name)
		switch {
		case err != nil:
			failed++
			fmt.Fprintf(out, "FAIL  %s\n      %s\n", name, strings.ReplaceAll(err.Error(), "\n", "\n      "))
		case s.Update:
			fmt.Fprintf(out, "wrote %s\n", name+expectedSuffix)
		default:
			fmt.Fprintf(out, "ok    %s\n", name)
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d cases failed; correct the rules, or accept their result with --update", failed, len(names))
	}
	return nil
}

// names lists the cases. An expected file with no log counts too, so that a case cannot vanish unseen.
func (s Suite) names() (names []string, err error) {
	err = fs.WalkDir(os.DirFS(s.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		for _, suffix := range []string{logSuffix, expectedSuffix} {
			if name, found := strings.CutSuffix(path, suffix); found && err == nil && !entry.IsDir() {
				names = append(names, name)
			}
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the cases in %s: %w", s.Dir, err)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s holds no case; add a sample named SOURCE%s and run with --update", s.Dir, logSuffix)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// originFile is a case's origin as it is read from YAML.
type originFile struct {
	Origin `yaml:",inline"`
}

func (o *originFile) Validate() error { return o.Check() }

func (s Suite) run(ctx context.Context, name string) error {
	base := filepath.Join(s.Dir, name)
	source, _, _ := strings.Cut(name, "/")
	o := originFile{Origin{Source: source, Topic: s.Topic, Encoding: "utf-8", Timezone: "UTC", Host: "localhost", Path: "/" + name + logSuffix}}
	if err := config.Load(base+originSuffix, &o); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	raw, err := os.ReadFile(base + expectedSuffix)
	var expected []fields
	if err == nil {
		expected, err = decodeDocuments(raw)
	}
	if err != nil && !s.Update {
		return fmt.Errorf("cannot read the expected documents: %w", err)
	}
	got, err := s.render(ctx, base+logSuffix, &o, readTime(expected))
	if err != nil {
		return err
	}
	if s.Update {
		return os.WriteFile(base+expectedSuffix, got, 0o644)
	}
	actual, err := decodeDocuments(got)
	return errors.Join(err, compare(expected, actual))
}

// readTime is that of the expected documents, so that those with no year or no time of their own stay the same.
func readTime(expected []fields) time.Time {
	var at time.Time
	if len(expected) == 0 || at.UnmarshalJSON([]byte(expected[0]["event.created"])) != nil || at.IsZero() {
		return time.Now().Truncate(time.Second)
	}
	return at
}

func (s Suite) render(ctx context.Context, path string, o *originFile, read time.Time) (lines []byte, err error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	err = File{Rules: s.Rules.OnTopic(o.Topic), Origin: o.Proto(), ReadTime: read}.Read(ctx, in, func(r *pipeline.Renderer) error {
		lines = AppendLine(lines, r)
		return nil
	})
	return lines, err
}
