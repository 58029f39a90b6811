package pipeline_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/inspect/preview"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/internal/config"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

const programsDir = "../../testdata/programs"

// programsRead is shortly after the programs ran, since some of them write no year.
var programsRead = time.Date(2027, 1, 9, 16, 0, 0, 0, time.UTC)

// program is a real program's log, and the right answer for each of its events.
type program struct {
	name, zone, log string
	answers         []answer
}

// answer is one event. Its time and its level are "-" if it has none, and may list several that are right, as in "-|ERROR".
type answer struct {
	line, lines int
	time, level string
}

func loadProgram(t testing.TB, name string) program {
	t.Helper()
	log, err := os.ReadFile(filepath.Join(programsDir, name+".log"))
	if err != nil {
		t.Fatal(err)
	}
	table, err := os.ReadFile(filepath.Join(programsDir, name+".tsv"))
	if err != nil {
		t.Fatal(err)
	}
	header, rows, _ := strings.Cut(string(table), "\n")
	p := program{name: name, zone: strings.TrimPrefix(header, "# zone: "), log: string(log)}
	for row := range strings.Lines(rows) {
		var a answer
		if _, err := fmt.Sscan(row, &a.line, &a.lines, &a.time, &a.level); err != nil {
			t.Fatalf("%s.tsv: %q: %v", name, row, err)
		}
		p.answers = append(p.answers, a)
	}
	return p
}

// found is what became of one event.
type found struct {
	line     int
	time     time.Time
	failure  string
	document map[string]any
}

// field gives a value by its dotted name, or "-".
func (f found) field(name string) string {
	var value any = f.document
	for key := range strings.SplitSeq(name, ".") {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	if value == nil {
		return "-"
	}
	return fmt.Sprint(value)
}

type rulesFile struct {
	Pipelines []pipeline.Config `yaml:"pipelines"`
	rules     *pipeline.Set
}

func (f *rulesFile) Validate() (err error) {
	f.rules, err = pipeline.Compile(f.Pipelines, pipeline.Options{})
	return err
}

func compileRules(t testing.TB, pipelines string) *pipeline.Set {
	t.Helper()
	var file rulesFile
	if err := config.Parse("rules", []byte("pipelines: "+pipelines), &file); err != nil {
		t.Fatal(err)
	}
	return file.rules
}

func (p program) read(t testing.TB, rules *pipeline.Set) (events []found) {
	t.Helper()
	origin := &chunkpb.Origin{Host: "web-1", Path: "/var/log/app.log", Source: "app", Timezone: p.zone}
	file := preview.File{Rules: rules, Origin: origin, ReadTime: programsRead}
	err := file.Read(t.Context(), strings.NewReader(p.log), func(r *pipeline.Renderer) error {
		event := found{line: 1 + strings.Count(p.log[:r.Event().Offset], "\n"), time: r.Parsed().Time, failure: r.Failure()}
		decoder := json.NewDecoder(bytes.NewReader(r.AppendDocument(nil)))
		decoder.UseNumber()
		err := decoder.Decode(&event.document)
		events = append(events, event)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return events
}

// score lists the events that are not right in every way, and counts the times that are wrong rather than missing.
func (p program) score(events []found) (misses []string, wrongTimes int) {
	lines := strings.Count(p.log, "\n")
	for _, want := range p.answers {
		at := slices.IndexFunc(events, func(f found) bool { return f.line == want.line })
		if at < 0 {
			misses = append(misses, fmt.Sprintf("%s.log:%d: joined to the event before", p.name, want.line))
			continue
		}
		end := lines + 1
		if at+1 < len(events) {
			end = events[at+1].line
		}
		if faults := want.faults(events[at], end-want.line); faults != nil {
			misses = append(misses, fmt.Sprintf("%s.log:%d: %s", p.name, want.line, strings.Join(faults, "; ")))
		}
	}
	// A piece that was cut off an event may take a wrong time from its text too.
	for _, got := range events {
		whole := p.answers[slices.IndexFunc(p.answers, func(a answer) bool { return got.line < a.line+a.lines })]
		if got.instant() != "-" && !isOneOf(got.instant(), whole.time) {
			wrongTimes++
		}
	}
	return misses, wrongTimes
}

func (want answer) faults(got found, lines int) (faults []string) {
	if lines != want.lines {
		faults = append(faults, fmt.Sprintf("%d lines, want %d", lines, want.lines))
	}
	if !isOneOf(got.instant(), want.time) {
		faults = append(faults, fmt.Sprintf("time %s, want %s", got.instant(), want.time))
	}
	if !isOneOf(got.level(), want.level) {
		faults = append(faults, fmt.Sprintf("level %s, want %s", got.level(), want.level))
	}
	if got.failure != "" {
		faults = append(faults, got.failure)
	}
	return faults
}

func isOneOf(got, right string) bool { return slices.Contains(strings.Split(right, "|"), got) }

func (f found) instant() string {
	if f.time.Equal(programsRead) {
		return "-"
	}
	return f.time.UTC().Truncate(time.Microsecond).Format(time.RFC3339Nano)
}

// level is in the answers' words. A letter or a number is not a level that anyone would search for, so it stays wrong.
func (f found) level() string {
	switch level := strings.ToUpper(f.field("log.level")); level {
	case "NOTICE", "NOTE", "LOG", "INFORMATION", "SUCCESS", "SYSTEM":
		return "INFO"
	case "WARNING", "DEPRECATED":
		return "WARN"
	case "SEVERE", "FAIL", "ERR":
		return "ERROR"
	case "CRIT", "CRITICAL", "ALERT", "EMERG", "EMERGENCY", "PANIC":
		return "FATAL"
	default:
		return level
	}
}

func TestProgramsAreReadWithNoConfig(t *testing.T) {
	logs, err := filepath.Glob(filepath.Join(programsDir, "*.log"))
	if err != nil {
		t.Fatal(err)
	}
	rules := compileRules(t, "[]")
	var events, right int
	for _, log := range logs {
		p := loadProgram(t, strings.TrimSuffix(filepath.Base(log), ".log"))
		misses, wrongTimes := p.score(p.read(t, rules))
		for _, miss := range misses {
			t.Log(miss)
		}
		if wrongTimes > 0 {
			t.Errorf("%s.log: %d events have a wrong time", p.name, wrongTimes)
		}
		events += len(p.answers)
		right += len(p.answers) - len(misses)
	}
	t.Logf("%d of %d events in %d logs are right", right, events, len(logs))
	if events == 0 || right*100 < events*99 {
		t.Error("fewer than 99% of the events are right")
	}
}
