package retention

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
)

// engine has nil for an index that cannot be read.
type engine map[string]*elastic.Holdings

func (e engine) Concrete(context.Context, []string) (map[string]string, error) {
	indices := map[string]string{}
	for name := range e {
		indices[name] = name
	}
	return indices, nil
}

func (e engine) Holdings(_ context.Context, index string) (*elastic.Holdings, error) {
	if e[index] == nil {
		return nil, errors.New("no shard is available")
	}
	return e[index], nil
}

func (engine) Now(context.Context) (time.Time, error) { return time.Now(), nil }

type emptyStore struct{ state.Store }

func (emptyStore) Scan(context.Context, string, func(string, []byte) error) error { return nil }

// review judges indices of the default names, of which only the source apps has a retention.
func review(t *testing.T, e engine) (lines []string, err error) {
	t.Helper()
	rules, err := pipeline.Restore([]byte(`{"version":1,"pipelines":[{"match":{"source":["apps"]},"retention":"3 months"},{"name":"rest"}]}`), pipeline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	verdicts, err := (&Review{Engine: e, Store: emptyStore{}, Group: "live", Rules: rules}).Verdicts(t.Context())
	for _, v := range verdicts {
		lines = append(lines, fmt.Sprint(v, ": ", v.KeptBecause))
	}
	return lines, err
}

func holding(source string) *elastic.Holdings {
	return &elastic.Holdings{Sources: map[string]int64{source: 1}, Documents: 1}
}

func TestDefaultNamesExpireOnlyWithTheirOwnSource(t *testing.T) {
	got, err := review(t, engine{
		"tailrace-apps-2020.01": holding("Apps"), "tailrace-apps-eu-2020.01": holding("apps-eu"), "tailrace-app-2020.01": holding("app"),
		"tailrace-apps-2020.01-copy": holding("apps"), "tailrace-copy-apps-2020.01": holding("apps"), "tailrace-apps-2999.01": holding("apps"),
	})
	if err != nil || !slices.Equal(got, []string{"tailrace-apps-2020.01: "}) {
		t.Errorf("got %q (%v)", got, err)
	}
}

func TestAnIndexThatCannotBeReadHoldsUpNoOther(t *testing.T) {
	got, err := review(t, engine{"tailrace-apps-2020.01": holding("apps"), "tailrace-apps-2020.02": nil, "tailrace-apps-2020.03": holding("apps")})
	if !strings.Contains(fmt.Sprint(err), "tailrace-apps-2020.02") || !slices.Equal(got, []string{"tailrace-apps-2020.01: ", "tailrace-apps-2020.03: "}) {
		t.Errorf("got %q (%v)", got, err)
	}
}

func TestAnIndexIsNotDeletedAheadOfItsFirstDocuments(t *testing.T) {
	got, err := review(t, engine{"tailrace-apps-2020.01": {Created: time.Now().Add(-time.Hour)}, "tailrace-audit-2020.01": {Created: time.Now()}})
	want := []string{"tailrace-apps-2020.01: ", "tailrace-audit-2020.01: it is new and empty, and pipeline rest may be about to write to it"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q (%v)", got, err)
	}
}
