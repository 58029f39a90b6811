package settings

import (
	"os"
	"path/filepath"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// Inclusion implements config.Includer.
func (s *Settings) Inclusion() *config.Inclusion {
	s.included = config.Inclusion{List: "pipelines", Selector: "match"}
	return &s.included
}

func (s *Settings) compileRules() error {
	for i, folder := range s.included.Folders {
		s.findTables(s.Pipelines[i].Steps, folder)
	}
	err := pipeline.Mistakes(s.Pipelines)
	if err == nil {
		s.Rules, err = pipeline.Compile(s.Pipelines, s.Options)
	}
	return pipeline.NameFaults(err, s.Pipelines)
}

// findTables makes a relative path lead to the table beside an included file, if there is one.
// Stored rules know only the main config's folder, so the path must start from there.
func (s *Settings) findTables(steps []step.Config, folder string) {
	_ = step.Walk(steps, func(c *step.Config) error { // No visit fails.
		for _, path := range c.Files() {
			moved := filepath.Join(folder, *path)
			whole := moved
			if !filepath.IsAbs(moved) {
				whole = filepath.Join(s.Options.Dir, moved)
			}
			if info, err := os.Stat(whole); err == nil && !info.IsDir() && !filepath.IsAbs(*path) {
				*path = moved
			}
		}
		return nil
	})
}
