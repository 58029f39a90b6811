package main

import (
	"bytes"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

func archiveAndSpool(b *bench, in input) {
	text, err := os.ReadFile(in.path)
	harness.Must(b, err)
	packed, _ := deflate(b, text, gzip.DefaultCompression)
	b.repeat("a gzip archive, beside inflating and compressing", func(b *bench) []figure {
		rig := b.rig(false)
		rig.Append("old.log.gz", string(packed))
		usage := rig.Agent("bench", "sources: [{name: app, paths: [$DIR/*.gz]}]").MeasureOnce()
		expectInKafka(rig, in.bytes)
		return besideFloor(usage, inflateAndCompress(b, packed, in), in.bytes)
	})
	b.repeat("into the spool and out, beside deflating, inflating and compressing", func(b *bench) []figure {
		rig := b.rig(true)
		rig.KafkaLink.Down()
		path := rig.Append("gone.log", string(text))
		agent := rig.Agent("bench", "sources: [{name: app, paths: [$DIR/*.log]}]").Start()
		agent.WaitForLog("is not available")
		rig.WaitFor("the file to be held", func() bool {
			return strings.Contains(agent.Succeeds("status", "-c", "$CONFIG"), path)
		})
		rig.Must(os.Remove(path))
		agent.Signal(syscall.SIGTERM)
		spooling := agent.Measure()
		rig.KafkaLink.Up()
		usage := agent.MeasureOnce()
		expectInKafka(rig, in.bytes)
		usage.CPU, usage.PeakMiB = usage.CPU+spooling.CPU, max(usage.PeakMiB, spooling.PeakMiB)
		packed, deflating := deflate(b, text, gzip.BestSpeed)
		return besideFloor(usage, deflating+inflateAndCompress(b, packed, in), in.bytes)
	})
}

func deflate(b *bench, text []byte, level int) ([]byte, time.Duration) {
	var packed bytes.Buffer
	packed.Grow(len(text) / 2)
	writer, err := gzip.NewWriterLevel(&packed, level)
	harness.Must(b, err)
	cpu := onThread(b, func() {
		_, _ = writer.Write(text) // memory takes every write
		_ = writer.Close()
	})
	return packed.Bytes(), cpu
}

func inflateAndCompress(b *bench, packed []byte, in input) time.Duration {
	compressing, _ := readAndCompress(b, in.path, "zstd")
	return compressing + onThread(b, func() {
		reader, err := gzip.NewReader(bytes.NewReader(packed))
		harness.Must(b, err)
		_, err = io.Copy(io.Discard, reader)
		harness.Must(b, err)
	})
}
