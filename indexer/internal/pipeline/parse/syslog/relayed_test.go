package syslog

import "testing"

func TestDevicesBehindADaemon(t *testing.T) {
	const daemon = "Dec  1 08:00:00 "
	for _, c := range []struct {
		line, want string
		severity   int
	}{
		{daemon + "10.0.0.1 82: *Mar  1 07:59:59.1: %LINK-3-UPDOWN: down", eight + "|10.0.0.1|%LINK-3-UPDOWN|*Mar  1 07:59:59.1: %LINK-3-UPDOWN: down|sequence=82", 3},
		{daemon + "10.0.0.1 82: %LINK-3-UPDOWN: down", eight + "|10.0.0.1|%LINK-3-UPDOWN|down|sequence=82", 3},
		{daemon + "nx : 2026 Dec  1 07:59:59 UTC: %ETH-5-UP: up", eight + "|nx|%ETH-5-UP|2026 Dec  1 07:59:59 UTC: %ETH-5-UP: up", 5},
		{daemon + "sw1 Ebra: %LINEPROTO-5-UPDOWN: up", eight + "|sw1|Ebra|%LINEPROTO-5-UPDOWN: up", 5},
		{daemon + "h app: the disk is 90% full, see %SYS-2-X: y", eight + "|h|app|the disk is 90% full, see %SYS-2-X: y", -1},
		{daemon + "bigip1 err tmm1[12]: no members", eight + "|bigip1|tmm1|no members|selector=err|pid=12", 3},
		{daemon + "h error reading: x", eight + "|h||error reading: x", -1},
		{daemon + "aix1 auth|security:info sshd[12]: up", eight + "|aix1|sshd|up|selector=auth|security:info|pid=12", 6},
		{daemon + "aix1 daemon:err|error inetd: up", eight + "|aix1|inetd|up|selector=daemon:err|error", 3},
		{daemon + "connection closed by peer", eight + "|||connection closed by peer", -1},
		{daemon + "login sshd[1]: up", eight + "|login|sshd|up|pid=1", -1},
		{"<189>Dec  1 08:00:00:123 2026 H3C SHELL/5/LOGIN: in", eight + ".123|H3C|SHELL/5/LOGIN|in", 5},
		{"<14>h1 sshd[12]: up", "|h1|sshd|up|pid=12", 6},
		{"<14> 12/01/2026:08:00:00 GMT ns1 x", "fails|ns1||x", 6},
	} {
		var h Header
		h.Parse([]byte(c.line))
		_, severity := h.Codes()
		if got := describe(c.line); got != c.want || severity != c.severity {
			t.Errorf("%s\ngot  %s, severity %d\nwant %s, severity %d", c.line, got, severity, c.want, c.severity)
		}
	}
}
