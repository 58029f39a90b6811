package syslog

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/timestamp"
)

var readTime = time.Date(2027, 1, 1, 0, 0, 30, 0, time.UTC)

// describe gives time|host|app|message, and then any other parts by name.
func describe(line string) string {
	var h Header
	if !h.Parse([]byte(line)) {
		return "not syslog"
	}
	when := ""
	if h.Time.Found() {
		when = "fails"
		if at, err := h.Time.Read(new(timestamp.Reader), time.UTC, readTime); err == nil {
			when = at.UTC().Format("06-01-02 15:04:05.999")
		}
	}
	text := fmt.Sprintf("%s|%s|%s|%s", when, h.Host, h.App, h.Message)
	for i, part := range [][]byte{h.Sequence, h.Selector, h.ProcID, h.MsgID} {
		if part != nil {
			text += fmt.Sprintf("|%s=%s", []string{"sequence", "selector", "pid", "id"}[i], part)
		}
	}
	Parameters(h.Data, func(id, name, value []byte) {
		if name != nil {
			text += fmt.Sprintf("|%s.%s=%s", id, name, AppendValue(nil, value))
		}
	})
	return text
}

const (
	eight     = "26-12-01 08:00:00"
	versioned = "<14>1 2026-12-01T08:00:00Z h app - - "
)

var lines = []struct{ line, want string }{
	// Daemons
	{"Dec  1 08:00:00 web-1 sshd[12]: up\n\tmore", eight + "|web-1|sshd|up\n\tmore|pid=12"},
	{"\uFEFFDec  1 08:00:00 web-1 su: \uFEFFup", eight + "|web-1|su|up"},
	{"Dez  1 08:00:00 web-1 su:up", eight + "|web-1|su|up"},
	{"déc. 01 08:00:00 web-1 su:", eight + "|web-1|su|"},
	{"Pro  1 08:00:00 web-1 su: up", "fails|web-1|su|up"},
	{"2026-12-01T09:00:00.5+01:00 web-1 postfix/smtpd[7]: up", eight + ".5|web-1|postfix/smtpd|up|pid=7"},
	{"2026-12-01 09:00:00 +0100 web-1 su: up", eight + "|web-1|su|up"},
	{"44 <13>Dec  1 08:00:00 fe80::1 su: up", eight + "|fe80::1|su|up"},
	{"Nov 28 06:43:28 2025 sw-lab sshd[12]: up", "25-11-28 06:43:28|sw-lab|sshd|up|pid=12"},
	{"Dec  1 09:00:00 CET 2026 web-1 su: up", eight + "|web-1|su|up"},
	{"Dec  1 09:00:00 CET web-1 su: up", eight + "|web-1|su|up"},
	{"Dec  1 08:00:00 QQST web-1 su: up", "fails|web-1|su|up"},
	{"Dec  1 08:00:00 PM web-1 su: up", "fails|web-1|su|up"},
	{"<13>12/01/2026 08:00:00 web-1 su: up", "fails|web-1|su|up"},
	{"Dec  1 08:00:00 WEST su: up", eight + "|WEST|su|up"},
	{"Dec  1 08:00:00 TEST su: up", eight + "|TEST|su|up"},
	{"Dec  1 08:00:00 box daemon.info dnsmasq[3]: up", eight + "|box|dnsmasq|up|selector=daemon.info|pid=3"},
	{"Dec  1 08:00:00 (none) user.warn kernel: up", eight + "|(none)|kernel|up|selector=user.warn"},
	{"Tue Dec  1 08:00:00 2026 daemon.err odhcpd[3]: up", eight + "||odhcpd|up|selector=daemon.err|pid=3"},
	// No host, or no header
	{"<13>Dec  1 08:00:00 cron[1]: up", eight + "||cron|up|pid=1"},
	{"<13>Dec  1 08:00:00 CRON: up", eight + "||CRON|up"},
	{"<13>Dec  1 08:00:00 Link is down", eight + "|||Link is down"},
	{"<13>Dec  1 08:00:00 a=1 b=2", eight + "|||a=1 b=2"},
	{"Dec  1 08:00:00 last message repeated 2 times", eight + "|||last message repeated 2 times"},
	{"Dec  1 08:00:00 web-1 -- MARK --", eight + "|web-1||-- MARK --"},
	{"<13>Dec  1 08:00:00", eight + "|||"},
	{"<13>sshd[2]: up", "||sshd|up|pid=2"},
	{"<13>link down: port 3", "|||link down: port 3"},
	{"<13>1 file was lost on the way here", "|||1 file was lost on the way here"},
	{"<13>1 of 5 jobs failed - see the log", "|||1 of 5 jobs failed - see the log"},
	{"<13>expires Dec  1 08:00:00 2026", "|||expires Dec  1 08:00:00 2026"},
	{"<13>shop: 2026-06-01 08:00:00 ERROR: late", "||shop|2026-06-01 08:00:00 ERROR: late"},
	{"<13>web-1 Dec  1 08:00:00 su: up", eight + "|web-1|su|up"},
	{"<13>", "|||"},
	{"plain text", "not syslog"},
	{"82: plain text", "not syslog"},
	{"", "not syslog"},
	// Cisco
	{"<166>Dec 01 2026 08:00:00 fw1 : %ASA-6-302013: Built", eight + "|fw1|%ASA-6-302013|Built"},
	{"<166>Dec 01 2026 08:00:00 fw1: %ASA-6-302013: Built", eight + "|fw1|%ASA-6-302013|Built"},
	{"<166>Dec 01 2026 08:00:00 edge: %ASA-6-302013: Built", eight + "|edge|%ASA-6-302013|Built"},
	{"<166>Dec 01 2026 08:00:00: %ASA-6-302013: Built", eight + "||%ASA-6-302013|Built"},
	{"<166>:Dec 01 08:00:00 UTC: %ASA-session-6-302013: Built", eight + "||%ASA-session-6-302013|Built"},
	{"<166>2026-12-01T08:00:00Z: %FTD-6-430002: Built", eight + "||%FTD-6-430002|Built"},
	{"<166>%ASA-6-302013: Built", "||%ASA-6-302013|Built"},
	{"<166>fw1 : %ASA-6-302013: Built", "|fw1|%ASA-6-302013|Built"},
	{"<189>82: *Dec  1 08:00:00.663: %SYS-5-CONFIG_I: set", eight + ".663||%SYS-5-CONFIG_I|set|sequence=82"},
	{"<189>82: sw1: 000079: .Dec  1 2026 09:00:00.663 CET: %SYS-5-CONFIG_I: set", eight + ".663|sw1|%SYS-5-CONFIG_I|set|sequence=000079"},
	{"<189>2024: Dec  1 08:00:00: OSPF: hello", eight + "||OSPF|hello|sequence=2024"},
	{"<189>82: Dec  1 08:00:00.663 Lisbon: %SYS-5-CONFIG_I: set", "fails||%SYS-5-CONFIG_I|set|sequence=82"},
	{"<189>82: 00:20:10: %SYS-5-CONFIG_I: set", "||%SYS-5-CONFIG_I|set|sequence=82"},
	{"<189>82: 10.0.0.1: 13w1d: %SYS-5-CONFIG_I: set", "|10.0.0.1|%SYS-5-CONFIG_I|set|sequence=82"},
	{"000079: *Dec  1 08:00:00: %SYS-5-CONFIG_I: set", eight + "||%SYS-5-CONFIG_I|set|sequence=000079"},
	{"Dec  1 08:00:00 10.0.0.1 82: *Mar  1 00:00:07: %SYS-5-RESTART: up", eight + "|10.0.0.1|%SYS-5-RESTART|*Mar  1 00:00:07: %SYS-5-RESTART: up|sequence=82"},
	{"<187>: 2026 Dec  1 08:00:00 GMT: %ETHPORT-5-IF_UP: up", eight + "||%ETHPORT-5-IF_UP|up"},
	{"<187>nx1: 2026 Dec  1 08:00:00 UTC: %ETHPORT-5-IF_UP: up", eight + "|nx1|%ETHPORT-5-IF_UP|up"},
	{"2026 Dec  1 08:00:00 nx1 %ETHPORT-5-IF_UP: up", eight + "|nx1|%ETHPORT-5-IF_UP|up"},
	{"<187>9: xr1 RP/0/RP0/CPU0:Dec  1 08:00:00.1 UTC: ifmgr[2]: %LINK-3-UPDOWN : up", eight + ".1|xr1|ifmgr|%LINK-3-UPDOWN : up|sequence=9|pid=2"},
	{"<187>9: RP/0/RP0/CPU0:Dec  1 08:00:00.1 : ifmgr[2]: up", eight + ".1||ifmgr|up|sequence=9|pid=2"},
	{"<134>1 1796112000.5 MX84 flows src=a dst=b", eight + ".5|MX84||flows src=a dst=b"},
	{"<134>wlc1: *apfTask_4: Dec 01 08:00:00.123: %APF-6-USER: in", eight + ".123|wlc1|*apfTask_4|%APF-6-USER: in"},
	// Other devices
	{"<13>Dec  1 08:00:00\tdc1\tMSWinEventLog\t1", eight + "|dc1||MSWinEventLog\t1"},
	{"<13>2026-12-01 08:00:00,123 ERROR disk full", eight + ".123|||ERROR disk full"},
	{"<13>1 2026-12-01 08:00:00 h app - - - up", eight + "|h||app - - - up"},
	{`<189>date=2026-12-01 time=15:44:14 devname="fw-a"`, `|||date=2026-12-01 time=15:44:14 devname="fw-a"`},
	{"<14> Dec  1 08:00:00 10.0.0.2 00076 ports: port 1 is on-line", eight + "|10.0.0.2|ports|port 1 is on-line|id=00076"},
	{"<189>Dec  1 08:00:00 2026 core %%10SHELL/5/SHELL_LOGIN: in", eight + "|core|%%10SHELL/5/SHELL_LOGIN|in"},
	{"<188>Dec  1 2026 16:00:00+08:00 core %%01SHELL/5/CMD(l)[12]:in", eight + "|core|%%01SHELL/5/CMD(l)|in|pid=12"},
	{"<28>Dec  1 08:00:00.123 2026  mx1 /kernel: up", eight + ".123|mx1|/kernel|up"},
	{"<14>Dec  1 08:00:00 Panorama 1,2026/12/01 08:00:00,01,TRAFFIC", eight + "|Panorama||1,2026/12/01 08:00:00,01,TRAFFIC"},
	{"<14>Dec  1 08:00:00 1,2026/12/01 08:00:00,01,TRAFFIC", eight + "|||1,2026/12/01 08:00:00,01,TRAFFIC"},
	{"<14>Dec  1 08:00:00 fw CEF:0|a|b", eight + "|fw||CEF:0|a|b"},
	{"<30>2026:12:01-08:00:00 utm ulogd[4]: up", eight + "|utm|ulogd|up|pid=4"},
	// RFC 5424
	{"<14>1 - - - - - -", "|||"},
	{"<14>1 yesterday h app 1 ID [a b=\"c\"] up", "fails|h|app|up|pid=1|id=ID|a.b=c"},
	{"<14>1 2026-12-01T08:00:00Z h app web.1 - up", eight + "|h|app|up|pid=web.1"},
	{"<14>1 2026-12-01T08:00:00Z h su: it is up now", eight + "|h|su|it is up now"},
	{versioned + "- \uFEFFup", eight + "|h|app|up"},
	{versioned + `[a b="1" b="\"2\\\]"][c] [d e="f"]`, eight + `|h|app|[d e="f"]|a.b=1|a.b="2\]`},
	{versioned + `[a b="1"c="2"  d=3 ]up`, eight + "|h|app|up|a.b=1|a.c=2|a.d=3"},
	{versioned + `[a b="C:\temp\" c="x]y"] up`, eight + `|h|app|up|a.b=C:\temp\|a.c=x]y`},
	{versioned + `[a b="say "hi" now"] up`, eight + `|h|app|up|a.b=say "hi" now`},
	{versioned + `[a b="1"][c d="cut`, eight + `|h|app|[c d="cut|a.b=1`},
	{versioned + `[action:"Accept"; flags:"1"]`, eight + `|h|app|[action:"Accept"; flags:"1"]`},
}

func TestHeaders(t *testing.T) {
	for _, c := range lines {
		if got := describe(c.line); got != c.want {
			t.Errorf("%s\n got %q\nwant %q", c.line, got, c.want)
		}
	}
}

func TestCodes(t *testing.T) {
	for line, want := range map[string][2]int{
		"<165>up": {20, 5}, "Dec  1 08:00:00 h daemon.warn a: up": {3, 4}, "<0>Dec  1 08:00:00 h daemon.warn a: up": {0, 0},
		"Dec  1 08:00:00 h %LINK-3-UPDOWN: up": {-1, 3}, "Dec  1 08:00:00 h a: up": {-1, -1},
	} {
		var h Header
		h.Parse([]byte(line))
		if facility, severity := h.Codes(); [2]int{facility, severity} != want {
			t.Errorf("%s: got %d and %d", line, facility, severity)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range lines {
		f.Add(c.line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		describe(line)
		var h Header
		if h.Parse([]byte(line)) && (!strings.HasSuffix(line, string(h.Message)) || bytes.ContainsAny(h.Host, " \n")) {
			t.Fatalf("host %q, message %q", h.Host, h.Message)
		}
	})
}
