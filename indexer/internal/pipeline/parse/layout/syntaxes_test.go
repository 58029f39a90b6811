package layout

import (
	"testing"
	"unicode/utf8"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
)

func FuzzEachSyntax(f *testing.F) {
	f.Add(`LogFormat "%h %l %u %t \"%r\" %>s %b %{Referer}i %{%T}t.%{msec_frac}t" a`)
	f.Add(`%1$tF %<tT %2$s%n%4$-7s: %5$s%6$s%n`)
	f.Add(`%K{level}%z{UTC}%d{${F:-HH:mm}} ${sys:PID} ${A:b} %s%e%n`)
	f.Fuzz(func(t *testing.T, format string) {
		for _, syntax := range []string{"apache", "jul", "java"} {
			if l, err := Compile(format, syntax, ""); err == nil && utf8.ValidString(format) && len(format) < 500 {
				if _, err := pattern.Compile(l.Event); err != nil {
					t.Fatalf("%s: %v", l.Event, err)
				}
			}
		}
	})
}
