package timestamp

import "time"

// Writer writes times as RFC 3339 in UTC, for one goroutine. It remembers the last minute.
type Writer struct {
	minute int64
	prefix [len("2006-01-02T15:04:")]byte
}

// Append writes three decimals, or six or nine where the time has them.
func (w *Writer) Append(dst []byte, t time.Time) []byte {
	unix, nanos := t.Unix(), t.Nanosecond()
	if unix < 0 || unix >= 253402300800 { // the year 10000
		return t.UTC().AppendFormat(dst, time.RFC3339Nano)
	}
	if unix/60 != w.minute || w.prefix[0] == 0 {
		w.minute = unix / 60
		t.UTC().AppendFormat(w.prefix[:0], "2006-01-02T15:04:")
	}
	seconds := byte(unix % 60)
	dst = appendThree(append(append(dst, w.prefix[:]...), '0'+seconds/10, '0'+seconds%10, '.'), nanos/1e6)
	if nanos%1e6 != 0 {
		dst = appendThree(dst, nanos/1e3%1e3)
		if nanos%1e3 != 0 {
			dst = appendThree(dst, nanos%1e3)
		}
	}
	return append(dst, 'Z')
}

func appendThree(dst []byte, n int) []byte {
	return append(dst, byte('0'+n/100), byte('0'+n/10%10), byte('0'+n%10))
}
