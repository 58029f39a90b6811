package timestamp

import (
	"testing"
	"time"
)

var benchmarkStart = time.Date(2026, 12, 1, 8, 0, 0, 0, time.UTC)

// A quiet log has another second in each line. A busy one repeats its second, which a Reader remembers.
func BenchmarkParse(b *testing.B) {
	for _, c := range []struct{ name, ours, theirs, zone string }{
		{"log4j", "yyyy-MM-dd HH:mm:ss,SSS", "2006-01-02 15:04:05,000", "Europe/Paris"},
		{"access", "dd/MMM/yyyy:HH:mm:ss Z", "02/Jan/2006:15:04:05 -0700", "UTC"},
		// A Reader gives each new second of these two to the library.
		{"rfc3339", "rfc3339", time.RFC3339Nano, "UTC"},
		{"rfc3339-offset", "rfc3339", time.RFC3339Nano, "Europe/Paris"},
	} {
		format, err := Compile(c.ours)
		if err != nil {
			b.Fatal(err)
		}
		formats, location := []Format{format}, Zone(c.zone)
		for _, pace := range []struct {
			name string
			gap  time.Duration
		}{{"quiet", 1010 * time.Millisecond}, {"busy", 10 * time.Millisecond}} {
			var texts [1024]string
			var raw [len(texts)][]byte
			for i := range texts {
				texts[i] = benchmarkStart.Add(time.Millisecond + time.Duration(i)*pace.gap).In(location).Format(c.theirs)
				raw[i] = []byte(texts[i])
			}
			b.Run(c.name+"/"+pace.name+"/ours", func(b *testing.B) {
				var reader Reader
				for i := 0; b.Loop(); i++ {
					if _, err := reader.ParseAny(formats, raw[i%len(raw)], location, benchmarkStart); err != nil {
						b.Fatal(err)
					}
				}
			})
			b.Run(c.name+"/"+pace.name+"/time.Parse", func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					if _, err := time.ParseInLocation(c.theirs, texts[i%len(texts)], location); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	at := func(i int) time.Time { return benchmarkStart.Add(time.Duration(i%1024) * 1010 * time.Millisecond) }
	dst := make([]byte, 0, 64)
	b.Run("ours", func(b *testing.B) {
		var writer Writer
		for i := 0; b.Loop(); i++ {
			writer.Append(dst, at(i))
		}
	})
	b.Run("time.AppendFormat", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			at(i).AppendFormat(dst, time.RFC3339Nano)
		}
	})
}
