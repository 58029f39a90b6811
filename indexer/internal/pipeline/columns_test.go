package pipeline

import (
	"context"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/regroup"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
	"github.com/tailrace-logs/tailrace/proto/chunkpb"
)

// documentsFrom feeds a file's text from an offset on, a line at a time, and saves and restores the state where all is written.
func documentsFrom(t *testing.T, steps, text string, offset uint64) []string {
	t.Helper()
	return documentsUnder(t, "steps: ["+steps+"]", text, offset)
}

func documentsUnder(t *testing.T, keys, text string, offset uint64) (documents []string) {
	t.Helper()
	s := bind(t, load(t, "[{"+keys+"}]", Options{}), "app")
	feeder := regroup.Feeder[*Stream]{
		Bind:     func(chunk.StreamID, []byte) (*Stream, error) { return s.bound, nil },
		Describe: func(bound *Stream) ([]byte, regroup.Format) { return nil, bound.Format },
		Write: func(bound *Stream, span *regroup.Span) error {
			index, err := s.Parse(context.Background(), bound, span)
			if index != "" {
				documents = append(documents, string(s.AppendDocument(nil)))
			}
			return err
		},
	}
	var in regroup.Input[*Stream]
	end := offset + uint64(len(text))
	for line := range strings.Lines(text) {
		_, err := feeder.Feed(context.Background(), &in, &chunkpb.Chunk{
			Stream: make([]byte, 12), Offset: offset, Data: []byte(line), ReadTime: readTime.UnixMilli(), Final: offset+uint64(len(line)) == end,
		})
		if err == nil && !in.State.Unwritten() {
			in.State, err = regroup.Restore(in.State.Snapshot())
		}
		if err != nil {
			t.Fatal(err)
		}
		offset += uint64(len(line))
	}
	return documents
}

func TestCSVColumnsFollowTheHeader(t *testing.T) {
	const step = "csv: {columns: ['@timestamp', user.name, '-', action], header: true}"
	const at = "2026-12-01T08:00:00Z"
	right := []string{`"2026-12-01T08:00:00.000Z"`, `"user":{"name":"ann"}`, `"action":"login"`, `!"error"`}
	for text, want := range map[string][]string{
		"time,name,id,action\n" + at + ",ann,7,login\n":                     right,
		"when,who,id,what\n" + at + ",ann,7,login\n":                        right,
		"\ufeffAction,Time,ID,User Name\r\nlogin," + at + ",7,ann\r\n":      right,
		"action,when,who,id\nlogin," + at + ",ann,7\n":                      right,
		"site,action,time,id,user_name\nx,login," + at + ",7,ann\n":         right,
		"action,time\nlogin," + at + "\n":                                   {`"action":"login"`, `!"user"`, `!"error"`},
		"action,time,id,site,who\nlogin," + at + ",7,x,ann\n":               {"name the step's columns as the header does", `!"user"`},
		"\"time\",\"action\",\"name\",\"id\"\n" + at + ",login,\"ann\",7\n": right,
	} {
		got := documentsFrom(t, step, text, 0)
		if len(got) != 1 {
			t.Fatalf("%q gave %q", text, got)
		}
		wantParts(t, got[0], want...)
	}
	wantParts(t, documentsFrom(t, step, at+",ann,7,login\n", 0)[0], right...)
	wantParts(t, documentsFrom(t, step, at+",ann,7,login\n", 500)[0], `"action":"login"`, "reading began after the file's header")
	byPosition := "csv: {columns: [action, user], header: true, by_position: true}"
	wantParts(t, documentsFrom(t, byPosition, "user,action\nlogin,ann\n", 0)[0], `"action":"login"`)
	wantParts(t, documentsFrom(t, byPosition, "login,ann\n", 500)[0], `!"error"`)
}

func TestW3CColumnsFollowTheLatestFieldsLine(t *testing.T) {
	const first = "2026-12-01 08:00:00 192.0.2.1 GET /a - 443 - 198.51.100.7 Mozilla/5.0+(X11) 200 0 15\r\n"
	got := documentsFrom(t, "iis", "#Software: Microsoft Internet Information Services 10.0\r\n"+
		"#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip cs(User-Agent) sc-status sc-substatus time-taken\r\n"+first+
		"#Fields: time date c-ip s-ip sc-status time-taken\r\n08:00:01\t2026-12-01\t198.51.100.8\t192.0.2.1\t404\t0.002\r\ncut short\r\n", 0)
	if len(got) != 3 {
		t.Fatalf("got %q", got)
	}
	wantParts(t, got[0], `"2026-12-01T08:00:00.000Z"`, `"source":{"address":"198.51.100.7","ip":"198.51.100.7"}`, `"port":443`, `"path":"/a"`,
		`"original":"Mozilla/5.0 (X11)"`, `"status_code":200`, `"duration":15000000`, `"w3c":{"sc-substatus":"0"}`, `!"query"`, `!"error"`)
	wantParts(t, got[1], `"2026-12-01T08:00:01.000Z"`, `"ip":"198.51.100.8"`, `"status_code":404`, `"duration":2000000`, `!"error"`)
	wantParts(t, got[2], "does not have the 6 columns")
	wantParts(t, documentsFrom(t, "w3c", first, 500)[0], `"2026-12-01T08:00:00.000Z"`, "reading began after the #Fields line", `!"source"`)
}
