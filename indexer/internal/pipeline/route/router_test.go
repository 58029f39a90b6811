package route

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/builtintest"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/condition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
)

var readTime = time.Date(2027, 1, 15, 12, 0, 0, 0, time.UTC)

// admission refuses the value "late" and every date in 2020, and keeps the questions.
type admission struct {
	values    []Value
	backfills []Backfill
	err       error
}

func (a *admission) AdmitValue(_ context.Context, v Value) (bool, error) {
	a.values = append(a.values, v)
	return a.err == nil && v.Value != "late", a.err
}

func (a *admission) AdmitBackfill(_ context.Context, b Backfill) (bool, error) {
	a.backfills = append(a.backfills, b)
	return a.err == nil && !strings.Contains(b.Index, "2020"), a.err
}

type rig struct {
	admission
	catalog *document.Catalog
	router  *Router
	memo    Memo
	file    File
}

func newRig(t *testing.T, c Config) *rig {
	t.Helper()
	r := &rig{catalog: document.NewCatalog()}
	var err error
	r.router, err = Compile(c, r.catalog.Readable, &r.admission, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// place routes an event whose text is also its field team.
func (r *rig) place(team string, at time.Time, offset uint64) (Place, error) {
	field, _ := r.catalog.Used("team")
	var d document.Document
	d.Reset(r.catalog)
	d.Set(field, document.Text, []byte(team))
	return r.router.Place(context.Background(), &r.memo, &Event{Text: []byte(team), Fields: &d, Time: at, Read: readTime, File: &r.file, Offset: offset})
}

func TestPlaces(t *testing.T) {
	r := newRig(t, Config{Index: "app-{team}-{yyyy.MM}", Routes: []Route{
		{If: &condition.Config{Contains: []string{"audit"}}, Index: "audit-{yy-MM-dd}"},
		{If: &condition.Config{Contains: []string{"aud"}}, Index: "second"},
	}})
	for _, c := range []struct {
		team     string
		yearsAgo int
		want     Place
	}{
		{"shop", 0, Place{Index: "app-shop-2027.01"}},
		{"shop", 1, Place{Index: "app-shop-2026.01"}},
		{"Pay Roll/É:\xff", 0, Place{Index: "app-pay_roll_é__-2027.01"}},
		{"audit", 0, Place{Index: "audit-27-01-15"}},
		{"audio", 0, Place{Index: "second"}},
		{"", 0, Place{Index: "app-other-2027.01", Diversion: MissingValue}},
		{strings.Repeat("x", maxName), 0, Place{Index: "app-other-2027.01", Diversion: LongValue}},
		{"late", 1, Place{Index: "app-other-2026.01", Diversion: TooManyValues}},
		{"shop", 7, Place{Index: "app-other-2027.01", Diversion: TooManyDates}},
	} {
		if got, err := r.place(c.team, readTime.AddDate(-c.yearsAgo, 0, 0), 0); err != nil || got != c.want {
			t.Errorf("%.20q of %d years ago: got %v, %v; want %v", c.team, c.yearsAgo, got, err, c.want)
		}
	}
}

func TestAnAnswerIsRememberedAndAFailureIsNot(t *testing.T) {
	r := newRig(t, Config{Index: "app-{team}"})
	r.err = errors.New("the store is down")
	if _, err := r.place("a", readTime, 0); !errors.Is(err, r.err) {
		t.Fatalf("got %v", err)
	}
	r.err, r.values = nil, nil
	for _, team := range []string{"a", "a", "b", "a"} {
		if got, err := r.place(team, readTime, 0); err != nil || got.Index != "app-"+team {
			t.Errorf("%s: got %v, %v", team, got, err)
		}
	}
	if len(r.values) != 2 {
		t.Errorf("two values took the questions %v", r.values)
	}
}

func TestALargeFileMayOpenMoreIndices(t *testing.T) {
	r := newRig(t, Config{Index: "app-{team}-{yyyy.MM.dd}", MaxBackfill: 10})
	if _, err := r.place("a", readTime.AddDate(0, 0, -1), 0); err != nil || len(r.backfills) > 0 {
		t.Fatalf("yesterday counts as backfill: %v, %v", r.backfills, err)
	}
	for offset, want := range map[uint64]int{0: 10, 3 << 20: 13, 1 << 40: 50} {
		r.backfills = nil
		_, err := r.place("a", readTime.AddDate(0, 0, -2), offset)
		if err != nil || len(r.backfills) != 1 || r.backfills[0].FileLimit != want || r.backfills[0].HostLimit != 100 || r.backfills[0].Limit != 200 {
			t.Errorf("offset %d asked %+v, %v; want the limits %d, 100 and 200", offset, r.backfills, err, want)
		}
	}
}

func TestBadRoutesAreRefused(t *testing.T) {
	for want, c := range map[string]Config{
		"needs both if and index": {Routes: []Route{{Index: "a"}}},
		"cannot take {team}":      {FallbackIndex: "a-{team}"},
		"one pair of braces":      {Index: "a-%{team}"},
		"longer than 120 bytes":   {Index: strings.Repeat("a", 121)},
		"at least 1":              {MaxValues: -1},
		"from 1 to":               {MaxBackfill: mostBackfill + 1},
	} {
		if _, err := Compile(c, document.NewCatalog().Readable, nil, zap.NewNop()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestBuiltinRulesAreThoseOfTheirVersion(t *testing.T) {
	builtintest.Check(t, "route", map[string]any{
		"index":  []any{defaultIndex, newRig(t, Config{}).router.targets[0].fallback.source, maxName},
		"limits": []int{defaultValues, defaultBackfill, largeFileShare, hostShare, allShares},
	})
}

func (*admission) Refile(context.Context, Arrival) (Refiling, error) { return Refiling{}, nil }
