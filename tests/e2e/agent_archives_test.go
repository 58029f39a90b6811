package e2e

import (
	"archive/zip"
	"compress/gzip"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// asZstd makes a frame of one uncompressed block, which holds up to 128 KiB.
func asZstd(text string) string {
	block := len(text)<<3 | 1
	return "\x28\xb5\x2f\xfd\x00\x58" + string([]byte{byte(block), byte(block >> 8), byte(block >> 16)}) + text
}

func TestAgentReadsTheRestOfAFileFromZipAndZstd(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	read, want := numberedLines("read", 20)
	unread, more := numberedLines("unread", 20)
	var zipped strings.Builder
	packer := zip.NewWriter(&zipped)
	member, err := packer.Create("zip.log.2027-01-04.0")
	rig.Must(err)
	fmt.Fprint(member, "zip\n", read, unread)
	rig.Must(packer.Close())

	rig.Append("logs/zip.log", "zip\n"+read)
	rig.Append("logs/zstd.log", "zstd\n"+read)
	agent := rig.Agent("web-1", agentLogs)
	agent.Once()
	rig.Append("logs/zip.log.2027-01-04.0.zip", zipped.String())
	rig.Append("logs/zstd.log-20270104.zst", asZstd("zstd\n"+read+unread))
	for _, name := range []string{"logs/zip.log", "logs/zstd.log"} {
		rig.Must(os.Remove(rig.Path(name)))
		rig.Append(name, "new\n")
	}
	agent.Once()
	rig.Indexer("only").Once()
	want = append(append(want, more...), "new")
	rig.WaitForMessages(append(append(want, want...), "zip", "zstd")...)
}

// The kubelet compresses a container's rotated log under a temporary name, which *.log* matches.
func TestAgentShipsNothingTwiceFromAnArchiveBeingWritten(t *testing.T) {
	t.Parallel()
	rig := harness.New(t)
	text, want := numberedLines("old", 200)
	path := rig.Append("logs/0.log", text)
	agent := rig.Agent("web-1", `sources: [{name: app, paths: [$DIR/logs/*.log*]}]`).Start()
	rig.Indexer("only").Start()
	rig.WaitForMessages(want...)
	rotated := path + ".20270104-080301"
	rig.Must(os.Rename(path, rotated))
	var archive strings.Builder
	packer := gzip.NewWriter(&archive)
	fmt.Fprint(packer, text)
	rig.Must(packer.Close())
	whole := archive.String()
	for i, part := range []string{"", whole[:len(whole)/2], whole[len(whole)/2:]} {
		rig.Append(rotated+".tmp", part)
		want = append(want, fmt.Sprint("meanwhile ", i))
		rig.Append(path, want[len(want)-1]+"\n")
		rig.WaitForMessages(want...)
	}
	rig.Must(os.Rename(rotated+".tmp", rotated+".gz"))
	rig.Must(os.Remove(rotated))
	rig.Append(path, "last\n")
	agent.Stop()
	agent.Once()
	rig.WaitForMessages(append(want, "last")...)
}
