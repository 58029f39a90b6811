package state

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/preview"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// The fixtures are of this group, and of this name with two values.
const group, appIndex = "shop", "logs-{app}-{yyyy.MM}"

var today = time.Date(2027, 1, 15, 12, 0, 0, 0, time.UTC)

// replica files JSON lines as an indexer that has just started does.
type replica struct {
	t     *testing.T
	rules *pipeline.Set
	logs  *observer.ObservedLogs
	read  time.Time
	// documents are those of the last file.
	documents []string
}

type onePipeline struct {
	pipeline.Config `yaml:",inline"`
}

func (*onePipeline) Validate() error { return nil }

func newReplica(t *testing.T, store Claimer, routing string) *replica {
	t.Helper()
	var file onePipeline
	must(t, config.Parse("rules", []byte("{steps: [json], "+routing+"}"), &file))
	core, logs := observer.New(zap.WarnLevel)
	rules, err := pipeline.Compile([]pipeline.Config{file.Config}, pipeline.Options{Log: zap.New(core), Admission: &Admission{Store: store, Group: group}})
	must(t, err)
	return &replica{t: t, rules: rules, logs: logs, read: today}
}

// file gives the index of each line.
func (r *replica) file(host, name, text string) (indices []string) {
	r.t.Helper()
	r.documents = nil
	file := preview.File{Rules: r.rules, ReadTime: r.read, Origin: &chunkpb.Origin{Host: host, Path: "/" + host + "/" + name, Source: "app", Encoding: "utf-8"}}
	must(r.t, file.Read(r.t.Context(), strings.NewReader(text), func(rendered *pipeline.Renderer) error {
		indices, r.documents = append(indices, rendered.Address().Index), append(r.documents, string(rendered.AppendDocument(nil)))
		return nil
	}))
	return indices
}

// expectApps files a line of each app at a time.
func (r *replica) expectApps(at time.Time, apps, want string) {
	r.t.Helper()
	var text, got []string
	for app := range strings.FieldsSeq(apps) {
		text = append(text, line(at, app))
	}
	for _, index := range r.file("web", "apps.log", strings.Join(text, "")) {
		got = append(got, strings.TrimSuffix(strings.TrimPrefix(index, "logs-"), at.Format("-2006.01")))
	}
	if strings.Join(got, " ") != want {
		r.t.Errorf("%s at %v: got %v, want %s", apps, at, got, want)
	}
}

func line(at time.Time, app string) string {
	return fmt.Sprintf(`{"time":%q,"app":%q}`+"\n", at.Format(time.RFC3339), app)
}

func lines(count int, each func(i int) string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(each(i))
	}
	return text.String()
}

// months has a line in each of count months, going back from first months ago.
func months(first, count int) string {
	return lines(count, func(i int) string { return line(today.AddDate(0, -first-i, 0), "a") })
}

func distinct(indices []string) int {
	return len(slices.Compact(slices.Sorted(slices.Values(indices))))
}

func TestAnOddFileOpensFewIndices(t *testing.T) {
	days := func(step, count int) string {
		return lines(count, func(i int) string { return line(today.AddDate(0, 0, step*(i+2)), "a") })
	}
	crossed := lines(3000, func(i int) string { return line(today.AddDate(0, -1-i/10, 0), fmt.Sprint("app", i)) })
	for name, c := range map[string]struct{ routing, text, rest string }{
		"months":          {"", months(1, 300), "tailrace-app-2027.01"},
		"days":            {"index: 'logs-{yyyy.MM.dd}'", days(-1, 3000), "logs-2027.01.15"},
		"future days":     {"index: 'logs-{host}-{yyyy.MM.dd}'", days(1, 360), "logs-web-2027.01.15"},
		"with values":     {"index: '" + appIndex + "'", crossed, "logs-other-2027.01"},
		"missing values":  {"index: 'logs-{nothing}-{yyyy.MM}'", months(1, 300), "logs-other-2027.01"},
		"only a fallback": {"index: 'logs-{nothing}', fallback_index: 'rest-{yyyy.MM}'", months(1, 300), "rest-2027.01"},
	} {
		t.Run(name, func(t *testing.T) {
			store := newClaims()
			r := newReplica(t, store, c.routing)
			indices := r.file("web", "odd.log", c.text)
			if distinct(indices[:40]) != 40 || distinct(indices[40:]) != 1 || indices[40] != c.rest {
				t.Errorf("%d indices; the 41st line is in %s", distinct(indices), indices[40])
			}
			for i, text := range slices.Collect(strings.Lines(c.text)) {
				own := `"@timestamp":"` + strings.TrimSuffix(strings.Split(text, `"`)[3], "Z")
				if got := r.documents[i]; !strings.Contains(got, own) || strings.Contains(got, "filed by its read time") != (i >= 40) {
					t.Fatalf("line %d became %s", i, got)
				}
			}
			if warned := r.logs.FilterMessageSnippet("raise max_backfill_indices").FilterField(zap.String("path", "/web/odd.log")); warned.Len() != 1 {
				t.Errorf("logged %v", r.logs.All())
			}
			if len(store.held) > 100 {
				t.Errorf("the store has %d entries", len(store.held))
			}
		})
	}
}

func TestAnArchiveGetsItsMonthsAfterAnOddFileWhichStaysWhereItIs(t *testing.T) {
	store := newClaims()
	odd := newReplica(t, store, "").file("web", "odd.log", months(1, 300))
	// These are months that the odd file was refused.
	for i, host := range []string{"web", "db"} {
		r := newReplica(t, store, "")
		if archive := r.file(host, "archive.log", months(60+40*i, 37)); distinct(archive) != 37 || r.logs.Len() > 0 {
			t.Errorf("%s: the archive is in %v", host, archive)
		}
	}
	for _, store := range []Claimer{store, ReadOnly{store}} {
		if again := newReplica(t, store, "").file("web", "odd.log", months(1, 300)); !slices.Equal(again, odd) {
			t.Errorf("read again, the odd file is in %v", again)
		}
	}
}

func TestHostsHaveTheirSharesEachMonth(t *testing.T) {
	r, next := newReplica(t, newClaims(), "max_backfill_indices: 2"), 1
	opened := func(host string) (count int) {
		for range 15 {
			indices := r.file(host, fmt.Sprint(next), months(next, 3))
			count += len(slices.DeleteFunc(indices, func(index string) bool { return strings.HasSuffix(index, r.read.Format("2006.01")) }))
			next += 3
		}
		return count
	}
	got := []int{opened("a"), opened("b"), opened("c")}
	r.read = today.AddDate(0, 1, 0)
	got = append(got, opened("a"))
	if !slices.Equal(got, []int{20, 20, 0, 20}) {
		t.Errorf("opened %v", got)
	}
}

func TestALargeFileEarnsMoreIndices(t *testing.T) {
	padding := strings.Repeat(" ", 512<<10)
	text := lines(24, func(i int) string { return padding + line(today.AddDate(0, -1-i, 0), "a") })
	indices := newReplica(t, newClaims(), "max_backfill_indices: 2").file("web", "large.log", text)
	if got := distinct(indices); got != 5*2+1 {
		t.Errorf("%d indices: %v", got, indices)
	}
}

func TestAFileAtItsLimitStillWritesToTheDaysAroundItsReading(t *testing.T) {
	r := newReplica(t, newClaims(), "index: 'logs-{dd}', max_backfill_indices: 1")
	got := r.file("web", "a.log", lines(7, func(i int) string { return line(today.AddDate(0, 0, i-3), "a") }))
	if want := "logs-12 logs-15 logs-14 logs-15 logs-16 logs-15 logs-15"; strings.Join(got, " ") != want {
		t.Errorf("got %v", got)
	}
}

func TestTheFlagKeepsTheEventsOwnError(t *testing.T) {
	r := newReplica(t, newClaims(), "max_backfill_indices: 1")
	r.file("web", "a.log", months(1, 1)+`{"time":"2001-01-01T00:00:00Z","error":{"message":"disk full"}}`)
	if !strings.Contains(r.documents[1], "disk full") || !strings.Contains(r.documents[1], "filed by its read time") {
		t.Errorf("got %s", r.documents[1])
	}
}

func TestEachPeriodHasItsOwnValues(t *testing.T) {
	for date, want := range map[string][3]int{
		"-{yyyy.MM}": {200, 200, 200}, "-{yy.MM.dd}": {200, 200, 200}, "-{yyyy}": {200, 0, 200}, "": {200, 0, 0},
	} {
		r := newReplica(t, newClaims(), "index: 'logs-{app}"+date+"', fallback_index: rest")
		var got [3]int
		for i, later := range []int{0, 1, 12} {
			r.read = today.AddDate(0, later, 0)
			indices := r.file("web", "a.log", lines(10_000, func(n int) string { return line(r.read, fmt.Sprint("V", i, "-", n)) }))
			got[i] = len(slices.DeleteFunc(indices, func(index string) bool { return index == "rest" }))
		}
		if got != want {
			t.Errorf("%q admitted %v", date, got)
		}
		if first := r.logs.All()[0]; !strings.Contains(first.Message, "raise max_index_values") || r.logs.Len() > 2 {
			t.Errorf("%q logged %d lines, first %v", date, r.logs.Len(), first)
		}
	}
}

func TestALongValueIsLoggedAndAMissingOneIsNot(t *testing.T) {
	r := newReplica(t, newClaims(), "index: '"+appIndex+"'")
	if got := r.file("web", "a.log", line(today, "")); got[0] != "logs-other-2027.01" || r.logs.Len() != 0 {
		t.Errorf("got %v, and logged %v", got, r.logs.All())
	}
	r.expectApps(today, strings.Repeat("x", 201), "other")
	if r.logs.FilterMessageSnippet("longer than 200 bytes").Len() != 1 {
		t.Errorf("logged %v", r.logs.All())
	}
}

const twoApps = "index: '" + appIndex + "', max_index_values: 2"

// slots-1.json is what the first release stored after lines of the apps a, b and c.
func TestChunksFromBeforeAndDuringAnUpgradeAreFiledAsTheFirstReleaseDoes(t *testing.T) {
	store := storedClaims(t, "slots-1.json")
	since, err := (&Admission{Store: store, Group: group}).MonthlySince(t.Context())
	must(t, err)
	if wait := time.Until(since); wait < 7*24*time.Hour-time.Minute || wait > 8*24*time.Hour {
		t.Fatalf("the monthly limits begin in %v", wait)
	}
	for _, store := range []Claimer{store, ReadOnly{storedClaims(t, "slots-1.json")}} {
		r := newReplica(t, store, twoApps)
		r.read = since.Add(-time.Millisecond)
		r.expectApps(r.read, "d c b a", "other other b a")
		if got := distinct(r.file("web", "odd.log", months(1, 300))); got != 300 {
			t.Errorf("the odd file is in %d indices", got)
		}
	}
	r := newReplica(t, store, twoApps)
	r.read = since
	r.expectApps(since, "c a d e b", "c a d other b")
	if got := distinct(r.file("web", "odd.log", months(2, 300))); got != 41 {
		t.Errorf("the odd file is in %d indices", got)
	}
	r.read = since.Add(-time.Millisecond)
	r.expectApps(since, "c a", "other a")
}

func TestAnOldChunkDoesNotMoveLaterEvents(t *testing.T) {
	store, later := storedClaims(t, "slots-1.json"), time.Now().UTC().AddDate(0, 2, 0)
	for range 2 {
		r := newReplica(t, store, "index: '"+appIndex+"', max_index_values: 4")
		r.read = later
		r.expectApps(later, "c d e f g", "c d e f other")
		r.read = time.Now().UTC()
		r.expectApps(r.read, "g", "g")
	}
}

func TestWhenEachGroupsLimitsBecomeMonthly(t *testing.T) {
	since := func(store Claimer, group string) time.Time {
		at, err := (&Admission{Store: store, Group: group}).MonthlySince(t.Context())
		must(t, err)
		return at
	}
	store := newClaims()
	first := since(store, "first")
	// Now an indexer of the first release joins the store, in a group of its own.
	maps.Copy(store.held, storedClaims(t, "slots-1.json").held)
	if !first.IsZero() || !since(store, "first").IsZero() || !since(store, "second").IsZero() || !since(store, group).After(time.Now()) {
		t.Errorf("stored %v", store.held)
	}
	if got := since(storedClaims(t, "slots-2.json"), "renamed"); !got.Equal(today.Truncate(24 * time.Hour)) {
		t.Errorf("a new group on an upgraded store begins at %v", got)
	}
}

// slots-2.json is slots-1.json after an upgrade and these very lines.
func TestMonthlySlotsOpenAndAreWrittenAsTheyWereStored(t *testing.T) {
	const routing = "index: '" + appIndex + "', max_index_values: 3, max_backfill_indices: 2"
	written := storedClaims(t, "slots-2.json")
	maps.DeleteFunc(written.held, func(key, _ string) bool { return !strings.HasPrefix(key, monthlyKey) })
	maps.Copy(written.held, storedClaims(t, "slots-1.json").held)
	r := newReplica(t, written, routing)
	r.expectApps(today, "a c d e f", "a c d e other")
	r.file("web", "odd.log", months(1, 3))
	stored := storedClaims(t, "slots-2.json")
	if !maps.Equal(written.held, stored.held) {
		t.Errorf("wrote %q", written.held)
	}

	r = newReplica(t, stored, routing)
	r.expectApps(today, "f e d c a", "other e d c a")
	if got := r.file("web", "odd.log", months(3, 1)+months(2, 1)); !slices.Equal(got, []string{"logs-other-2027.01", "logs-a-2026.11"}) {
		t.Errorf("got %v", got)
	}
}

func TestRecordsOfALaterReleaseAreRefused(t *testing.T) {
	for _, kind := range []string{monthlyKey, "backfill"} {
		store := storedClaims(t, "slots-2.json")
		for key, value := range store.held {
			if strings.HasPrefix(key, kind) {
				store.held[key] = strings.Replace(value, `"version":1`, `"version":2`, 1)
			}
		}
		_, err := (&Admission{Store: store, Group: group}).AdmitBackfill(t.Context(), route.Backfill{Pattern: appIndex, FileLimit: 9, HostLimit: 9, Limit: 9, Read: today})
		if err == nil || !strings.Contains(err.Error(), "upgrade this indexer") {
			t.Errorf("%s: got %v", kind, err)
		}
	}
}
