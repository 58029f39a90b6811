package pipeline

import (
	"fmt"
	"slices"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/step"
	"github.com/tailrace-logs/tailrace/internal/config"
)

// CheckField refuses a name that no pipeline's finished documents can have.
func (s *Set) CheckField(name string) error {
	filled := []string{"@timestamp", "event.created", "log.offset", "log.part"} // documentWriter adds these.
	for _, p := range s.pipelines {
		filled = append(filled, p.fields.Filled()...)
	}
	if step.Overlaps(filled, name) {
		return nil
	}
	slices.Sort(filled)
	return fmt.Errorf("no pipeline fills this field: %w", config.Unknown("field", name, slices.Compact(filled)))
}
