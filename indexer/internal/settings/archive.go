package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/archive"
	"github.com/tailrace-logs/tailrace/internal/config"
)

func (s *Settings) validateArchive() error {
	if s.Archive == nil {
		return nil
	}
	return config.At(errors.Join(s.Archive.Validate(), CheckRedaction(s.Archive, s.Pipelines)), "archive")
}

// CheckRedaction refuses pipelines that redact what an archive, which may be nil, would keep.
func CheckRedaction(a *archive.Config, pipelines []pipeline.Config) error {
	if a == nil || a.Unredacted {
		return nil
	}
	var errs []error
	for i, p := range pipelines {
		kept := slices.DeleteFunc(slices.Clone(p.Match.Source), func(pattern string) bool { return excludesAll(a, pattern) })
		if !redacts(p.Steps) || len(p.Match.Source) > 0 && len(kept) == 0 {
			continue
		}
		remedy := "add " + strings.Join(kept, " and ") + " to archive.exclude"
		if len(kept) == 0 {
			remedy = "name its sources in its match and in archive.exclude"
		}
		name := fmt.Sprint(i + 1)
		if p.Name != "" {
			name = fmt.Sprintf("%q", p.Name)
		}
		errs = append(errs, fmt.Errorf("pipeline %s redacts, but the archive holds the text from before redaction; %s, or accept that with archive.unredacted: true", name, remedy))
	}
	return errors.Join(errs...)
}

// excludesAll says whether the archive leaves out every source that a glob matches. It gives false where that is hard to tell.
func excludesAll(a *archive.Config, pattern string) bool {
	const special = `*?[{\`
	plain := strings.IndexAny(pattern, special)
	if plain < 0 {
		return a.Excludes(pattern)
	}
	return slices.ContainsFunc(a.Exclude, func(excluded string) bool {
		prefix, open := strings.CutSuffix(strings.ToLower(excluded), "*")
		return strings.EqualFold(excluded, pattern) ||
			open && !strings.ContainsAny(prefix, special) && strings.HasPrefix(strings.ToLower(pattern[:plain]), prefix) && !strings.Contains(pattern, "/") && !strings.Contains(pattern, "**")
	})
}

func redacts(steps []step.Config) (found bool) {
	_ = step.Walk(steps, func(c *step.Config) error { // No visit fails.
		found = found || c.Redact != nil
		return nil
	})
	return found
}
