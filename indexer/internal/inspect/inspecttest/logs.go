package inspecttest

import (
	"bytes"
	"fmt"
	"math/rand/v2"

	"golang.org/x/text/encoding/simplifiedchinese"
)

// Log is a kind of log, for tests that need much of one. Its events vary, so that they do not compress to nothing.
type Log struct {
	Name, Encoding string
	// Event gives an event with its line end.
	Event func(*rand.Rand) []byte
}

// The kinds of log.
var (
	// AppLog is a Java service's, in which one event in fifty has a stack trace.
	AppLog = &Log{"app", "utf-8", func(r *rand.Rand) []byte { return javaEvent(r, message(r)) }}
	// ChineseLog is the same in GB2312.
	ChineseLog = &Log{"gb2312", "gb2312", func(r *rand.Rand) []byte {
		text := fmt.Sprintf("请求 %016x 已处理订单，耗时 %d 毫秒", r.Uint64(), r.IntN(500))
		encoded, _ := simplifiedchinese.GBK.NewEncoder().Bytes(javaEvent(r, text)) // It has these characters.
		return encoded
	}}
	// ContainerLog is AppLog as a container's runtime writes it, but cut so short that most events have several pieces.
	ContainerLog = &Log{"container", "utf-8", func(r *rand.Rand) (event []byte) {
		const pieceSize, prefix = 100, "2026-03-01T12:00:00.000Z stdout"
		for line := range bytes.Lines(javaEvent(r, message(r))) {
			for ; len(line) > pieceSize+1; line = line[pieceSize:] {
				event = fmt.Appendf(event, "%s P %s\n", prefix, line[:pieceSize])
			}
			event = fmt.Appendf(event, "%s F %s", prefix, line)
		}
		return event
	}}
	// AccessLog is a web server's.
	AccessLog = &Log{"access", "utf-8", func(r *rand.Rand) []byte {
		return fmt.Appendf(nil, `192.0.2.%d - - [01/Mar/2026:12:00:00 +0000] "GET /parcel/%d HTTP/1.1" 200 %d "-" "curl/8.5.0"`+"\n", r.IntN(255), r.IntN(1e6), r.IntN(9000))
	}}
	// JSONLog has one object a line.
	JSONLog = &Log{"json", "utf-8", func(r *rand.Rand) []byte {
		return fmt.Appendf(nil, `{"time":"2026-03-01T12:00:00.%03dZ","level":"info","msg":%q}`+"\n", r.IntN(1000), message(r))
	}}
)

func message(r *rand.Rand) string {
	return fmt.Sprintf(`request %016x-%016x of customer %d for "parcel/%d" completed in %d ms`, r.Uint64(), r.Uint64(), r.IntN(90000), r.IntN(1e6), r.IntN(500))
}

func javaEvent(r *rand.Rand, message string) []byte {
	event := fmt.Appendf(nil, "[2026-03-01 12:00:%02d:%03d] [INFO] [http-exec-%d] org.freight.ParcelStore - %s\n", r.IntN(60), r.IntN(1000), r.IntN(20), message)
	if r.IntN(50) == 0 {
		event = append(event, "java.io.IOException: could not scan the parcel\n"...)
		for range 5 + r.IntN(24) {
			event = fmt.Appendf(event, "\tat org.freight.ParcelStore.scan(ParcelStore.java:%d)\n", r.IntN(600))
		}
	}
	return event
}
