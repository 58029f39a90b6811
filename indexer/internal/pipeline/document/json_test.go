package document

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"
	"testing"

	"github.com/go-faster/jx"
)

// AppendString takes eight bytes at a time, so each special character is tried at each place in two such words.
func TestStringsReadBackAsTheyWere(t *testing.T) {
	specials := []string{"é", "中", "\u2028", "😀", "\xe4\xb8"}
	for b := range 256 {
		specials = append(specials, string([]byte{byte(b)}))
	}
	for _, special := range specials {
		for before := range 17 {
			for _, after := range []string{"", "bbbbbbbb"} {
				text := strings.Repeat("a", before) + special + after
				written := AppendString(nil, []byte(text))
				if got, err := jsontext.AppendUnquote(nil, written); err != nil || string(got) != string([]rune(text)) {
					t.Fatalf("%q was written as %s: %v", text, written, err)
				}
			}
		}
	}
}

// BenchmarkJSON has each writer make the same document from the same values.
func BenchmarkJSON(b *testing.B) {
	const line = "order 48213 for customer 9917 was priced in 12 ms by rule set autumn-sale, seq=1234567"
	for _, sample := range []struct{ name, message string }{
		{"line", line}, {"trace", line + strings.Repeat("\n\tat com.example.shop.OrderService.price(OrderService.java:118)", 30)},
	} {
		type logFields struct {
			Level  string `json:"level"`
			Logger string `json:"logger"`
		}
		values := &struct {
			Message string    `json:"message"`
			Log     logFields `json:"log"`
			Thread  string    `json:"thread"`
		}{sample.message, logFields{"INFO", "com.example.shop.OrderService"}, "http-nio-8080-exec-7"}
		message, level, logger, thread := []byte(values.Message), []byte(values.Log.Level), []byte(values.Log.Logger), []byte(values.Thread)
		r := newRig(b, "thread")
		threadField := r.fields["thread"]
		var dst []byte
		var encoder jx.Encoder
		var buffer bytes.Buffer
		want, _ := json.Marshal(values)
		run := func(name string, write func() []byte) {
			b.Run(sample.name+"/"+name, func(b *testing.B) {
				if got := write(); !bytes.Equal(got, want) {
					b.Fatalf("got %s, want %s", got, want)
				}
				for b.Loop() {
					write()
				}
			})
		}
		r.Set(Message, Text, message)
		r.Set(LogLevel, Text, level)
		r.Set(LogLogger, Text, logger)
		r.Set(threadField, Text, thread)
		run("ours", func() []byte {
			dst = r.AppendJSON(dst[:0])
			return dst
		})
		// Unlike the other two, jx does not check that the text is UTF-8.
		run("jx", func() []byte {
			encoder.Reset()
			encoder.ObjStart()
			encoder.FieldStart("message")
			encoder.ByteStr(message)
			encoder.FieldStart("log")
			encoder.ObjStart()
			encoder.FieldStart("level")
			encoder.ByteStr(level)
			encoder.FieldStart("logger")
			encoder.ByteStr(logger)
			encoder.ObjEnd()
			encoder.FieldStart("thread")
			encoder.ByteStr(thread)
			encoder.ObjEnd()
			return encoder.Bytes()
		})
		run("jsonv2", func() []byte {
			buffer.Reset()
			_ = json.MarshalWrite(&buffer, values) // run checks the result.
			return buffer.Bytes()
		})
	}
}
