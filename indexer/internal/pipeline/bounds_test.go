package pipeline

import "testing"

func TestOrdinaryLogsGiveTheirEvents(t *testing.T) {
	const (
		query    = "org.h2.jdbc.JdbcSQLException: no such table; SQL statement:\nselect * from ordrs\n\tat shop.Orders.list(Orders.java:31)\n"
		coloured = "\x1b[1;31m2026-12-01 08:15:30 ERROR\x1b[0m boom\n\tat shop.Basket.get(Basket.java:188)\n\x1b[32m2026-12-01 08:15:31 INFO\x1b[0m next\n"
		layout   = "steps: [layout: '%d %-5p %c - %m%n']"
		bye      = "2026-12-01 08:00:00,123 DEBUG a.B - bye\n"
	)
	for name, c := range map[string]struct {
		keys, text string
		want       [][]string
	}{
		"a statement in a trace": {"", "2026-12-01 08:00:00,123 ERROR [main] a.B - failed\n" + query + "2026-12-01 08:00:01,000 INFO  [main] a.B - an ERROR\n",
			[][]string{{`"2026-12-01T08:00:00.123Z"`, `"level":"ERROR"`, "Orders.java:31"}, {`"level":"INFO"`}}},
		"the same under the preset": {"multiline: java", "2026-12-01 10:00:00 ERROR failed\n" + query + "2026-12-01 10:00:01 INFO next\n",
			[][]string{{"failed", "Orders.java:31"}, {"next"}}},
		"colours": {"", coloured,
			[][]string{{`"2026-12-01T08:15:30.000Z"`, `"level":"ERROR"`, "Basket.java:188"}, {`"level":"INFO"`}}},
		"colours under the preset": {"multiline: timestamp", coloured, [][]string{{"boom"}, {"next"}}},
		"plain lines": {"", "Reading package lists\nthe certificate ends on 2026-06-01 12:00:00\ndone\n",
			[][]string{{`!"error"`}, {unread, `!"level"`}, {"done"}}},
		"many formats": {"", `{"time":"2026-12-01T08:00:00+01:00","level":"warn"}` + "\n" + `time="2026-12-01T08:00:01Z" level=error` + "\n" + accessLine +
			"\nE1201 08:00:03.000123       1 reflector.go:138] watch failed\npanic: nil map\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:8 +0x1d\n",
			[][]string{{`"2026-12-01T07:00:00.000Z"`}, {`"level":"error"`}, {`"status_code":200`}, {`"level"`, "!panic"}, {"panic", "main.go:8"}}},
		"a crash after a dropped line": {`drop: 'log.level == "DEBUG"', ` + layout,
			bye + "Exception in thread \"main\" java.lang.OutOfMemoryError: Java heap space\n\tat a.B.c(B.java:1)\n",
			[][]string{{"OutOfMemoryError", "B.java:1", "!bye"}}},
		"other formats under a layout": {layout,
			bye + `{"level":"error"}` + "\n2026-12-01 08:00:02 status installed libc-bin:amd64 2.36-9\n2026-12-01 08:00:03 status installed tzdata:all 2026a-0\n",
			[][]string{{`"message":"bye"`}, {"pipeline_error"}, {"pipeline_error", "libc-bin"}, {"tzdata"}}},
	} {
		t.Run(name, func(t *testing.T) {
			got := documentsUnder(t, c.keys, c.text, 0)
			if len(got) != len(c.want) {
				t.Fatalf("got %d documents, want %d: %q", len(got), len(c.want), got)
			}
			for i, parts := range c.want {
				wantParts(t, got[i], parts...)
			}
		})
	}
}
