package main

import (
	"bytes"
	"os"
	"os/exec"
	"time"

	"github.com/tailrace-logs/tailrace/tests/harness"
	"github.com/tailrace-logs/tailrace/tests/loggen"
)

func init() {
	register(
		scenario{name: "features-inputs", about: "the agent on each input, beside only reading and compressing", long: true, run: inputCosts},
		scenario{name: "features-rotated", about: "the agent on each kind of archive, beside its usual tool's unpacking and then compressing", long: true, run: rotatedCosts},
	)
}

func inputCosts(b *bench) {
	b.tenfold("a file", b.MB*1e6, func(b *bench, size int) timing {
		rig, in := b.rig(false), b.generate(loggen.App, size)
		in.show(rig, "bench")
		return shipped(b, rig, in, rig.CorpusAgent("bench").MeasureOnce())
	})
	b.tenfold("standard input", b.MB*1e6, func(b *bench, size int) timing {
		rig, in := b.rig(false), b.generate(loggen.App, size)
		agent := rig.Agent("bench", "sources: [{paths: '-'}]")
		agent.Wrapper = []string{"bash", "-c", `exec "$@" < <(cat "$0")`, in.path}
		return shipped(b, rig, in, agent.Launch("run", "-c", "$CONFIG", "-").Measure())
	})
	messages := syslogMessages(b)
	b.tenfold("syslog over TCP", min(b.MB*1e6/len(messages[0]), len(messages)), func(b *bench, count int) timing {
		r := startSyslog(b, ourAgent, "tcp")
		text := bytes.Join(messages[:count], nil)
		send(b, r.rig.Dial(r.Address), text)
		r.rig.WaitFor("every message", func() bool { return r.delivered() == int64(count) })
		floor, _ := readAndCompress(b, r.rig.Append("sent", string(text)), "zstd")
		return timing{r.Usage().CPU, floor}
	})
}

// shipped checks that the input has reached Kafka.
func shipped(b *bench, rig *harness.Rig, in input, usage harness.Usage) timing {
	expectInKafka(rig, in.bytes)
	floor, _ := readAndCompress(b, in.path, "zstd")
	return timing{usage.CPU, floor}
}

func rotatedCosts(b *bench) {
	// xz at its usual level would take most of this scenario's time to pack.
	for _, kind := range []struct{ suffix, pack, unpack string }{
		{"gz", "gzip -c", "gzip -dc"}, {"zst", "zstd -c", "zstd -dc"}, {"xz", "xz -1c", "xz -dc"}, {"bz2", "bzip2 -c", "bzip2 -dc"}, {"zip", "zip -qj -", "unzip -p"},
	} {
		b.tenfold(kind.suffix, b.MB*1e6, func(b *bench, size int) timing {
			rig, in := b.rig(false), b.generate(loggen.App, size)
			packed := rig.Path("old.log." + kind.suffix)
			shell(b, kind.pack+` "$0" >"$1"`, in.path, packed)
			t := shipped(b, rig, in, rig.Agent("bench", "sources: [{name: app, paths: [$DIR/old.*]}]").MeasureOnce())
			t.floor += shell(b, kind.unpack+` "$0"`, packed)
			return t
		})
	}
}

// shell runs a script, discards its output, and gives its CPU.
func shell(b *bench, script string, args ...string) time.Duration {
	command := exec.Command("sh", append([]string{"-c", script}, args...)...)
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		b.Fatalf("%s: %v", script, err)
	}
	return command.ProcessState.UserTime() + command.ProcessState.SystemTime()
}
