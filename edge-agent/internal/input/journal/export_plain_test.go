package journal

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tailrace-logs/tailrace/internal/format/record"
)

// serviceFields are those that journald adds to a line that a service prints.
const serviceFields = `_BOOT_ID=5b1f0c6e2d7a4c39a8e4f1d20b937c65
_TRANSPORT=stdout
PRIORITY=6
SYSLOG_FACILITY=3
_UID=0
_GID=0
_CAP_EFFECTIVE=1ffffffffff
_SYSTEMD_SLICE=system.slice
_MACHINE_ID=9c41d7e03a5b48f6b2c8e7a1f04d6352
_HOSTNAME=web-1
_RUNTIME_SCOPE=system
_STREAM_ID=e07a3c915d2b4f68a1c4b9d8f3265e70
SYSLOG_IDENTIFIER=shop
_PID=12345
_COMM=java
_EXE=/usr/bin/java
_CMDLINE=/usr/bin/java -jar /opt/shop/shop.jar
_SYSTEMD_CGROUP=/system.slice/shop.service
_SYSTEMD_UNIT=shop.service
_SYSTEMD_INVOCATION_ID=47d2a9e1c6b04f35982e5a7c1d3f60b8
`

func BenchmarkExport(b *testing.B) {
	const entries = 1000
	export := strings.Repeat("__CURSOR=s=3f8a1c5e7b2d4960a1e8c4f7d2b5903e;i=1a2b3;b=5b1f0c6e2d7a4c39a8e4f1d20b937c65;m=8e4f1d20b;t=6643f1a2b3c4d;x=9c41d7e03a5b48f6\n"+
		"__REALTIME_TIMESTAMP=1799064000123456\n__MONOTONIC_TIMESTAMP=38200791563\n"+serviceFields+
		"MESSAGE=2027-01-04 12:00:00.123 INFO [worker-3] com.example.shop.Orders - order 8812 was placed in 12 ms\n\n", entries)
	in := strings.NewReader(export)
	p := newExportParser(in, nil)
	b.ReportAllocs()
	for b.Loop() {
		if in.Len() == 0 && p.in.Buffered() == 0 {
			in.Reset(export)
		}
		if _, err := p.next(); err != nil {
			b.Fatal(err)
		}
	}
}

// Read a byte at a time, the parser never has a run of fields at hand, and so adds each alone.
func FuzzRunsOfFieldsParseAsSingleFieldsDo(f *testing.F) {
	for _, fields := range []string{
		serviceFields + "MESSAGE=a\nMESSAGE=b\n",
		"_BOOT_ID=1\n",
		"A=1\nB=a\tb\nC=\\\n=\nD=\x01\x0b\n__SEQNUM=1\nE=\n" + binaryField("F", "=\n") + "UNIT=shop.service\n_UID=0\n",
		"A=1\nB=2\n" + place(2) + "C=3\n",
		"A=1\nB=" + strings.Repeat("x", record.MaxValue+1) + "\nC=3\n",
		strings.Repeat("A="+strings.Repeat("x", 5000)+"\n", 110) + "_PID=7\nMESSAGE=a\n",
	} {
		f.Add(fields)
	}
	f.Fuzz(func(t *testing.T, fields string) {
		export, wanted := place(1)+fields+"\n", newUnits([]string{"shop"})
		runs := newExportParser(strings.NewReader(export), wanted)
		singles := newExportParser(iotest.OneByteReader(strings.NewReader(export)), wanted)
		for {
			got, err := runs.next()
			want, wantErr := singles.next()
			if !errors.Is(err, wantErr) || !reflect.DeepEqual(got, want) {
				t.Fatalf("got %.200v, %v; want %.200v, %v", got, err, want, wantErr)
			}
			if err != nil {
				return
			}
		}
	})
}
