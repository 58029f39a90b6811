package follow

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

const allFiles = `sources: [{paths: [$DIR/logs/*]}]`

// packers compress by extension. They write to buffers, and so cannot fail. Go has no writer of bzip2.
var packers = map[string]func(text string) string{
	".gz": packed,
	".zst": func(text string) string {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
		return string(w.EncodeAll([]byte(text), nil))
	},
	".xz": func(text string) string {
		var archive bytes.Buffer
		w, _ := xz.WriterConfig{DictCap: 64 << 10}.NewWriter(&archive)
		_, _ = io.WriteString(w, text)
		_ = w.Close()
		return archive.String()
	},
	".zip": func(text string) string { return zipOf(text) },
}

func zipOf(texts ...string) string {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for i, text := range texts {
		file, _ := w.Create(fmt.Sprint(i))
		_, _ = io.WriteString(file, text)
	}
	_ = w.Close()
	return archive.String()
}

func TestRotationsIntoEachFormatWhileStopped(t *testing.T) {
	for extension, pack := range packers {
		for glob, config := range map[string]string{"narrow": oneLog, "wide": allFiles} {
			t.Run(glob+extension, func(t *testing.T) {
				r := newRig(t, config)
				read, unread, missed := lines("read", 100), lines("unread", 100), lines("missed", 100)
				r.append("a.log", read)
				r.start()
				r.stop()
				r.append("a.log.2"+extension, pack(read+unread))
				r.append("a.log.1"+extension, pack(missed))
				r.remove("a.log")
				r.append("a.log", "new\n")
				r.start()
				r.settle()
				path := map[string]string{"narrow": "a.log", "wide": "a.log.1" + extension}[glob]
				r.expectAll("a.log:"+read+unread, path+":"+missed, "a.log:new\n")
			})
		}
	}
}

func TestAnArchiveUnderATemporaryNameIsShippedOnce(t *testing.T) {
	for extension, pack := range packers {
		for _, temporary := range []string{"a.log.1.tmp", "ziX4k2Qa", "part" + extension} {
			for _, count := range []int{3, 500} {
				t.Run(fmt.Sprint(extension, " ", temporary, " ", count), func(t *testing.T) {
					r := newRig(t, allFiles)
					text := lines("old", count)
					r.append("a.log", text)
					r.start()
					r.rename("a.log", "a.log.1")
					r.append("a.log", "new\n")
					archive := pack(text)
					for _, part := range []string{"", archive[:12], archive[12 : len(archive)/2], archive[len(archive)/2:]} {
						r.append(temporary, part)
						r.run(3 * time.Second)
					}
					r.rename(temporary, "a.log.1"+extension)
					r.poll()
					r.remove("a.log.1")
					r.settle()
					r.expectAll("a.log:"+text, "a.log:new\n")
				})
			}
		}
	}
}

func TestATemporaryArchiveIsFoundTogetherWithItsOriginal(t *testing.T) {
	r := newRig(t, allFiles)
	text := lines("old", 100)
	r.append("a.log.1", text)
	r.append("tmp", packed(text))
	r.append("other", packed(lines("other", 100)))
	r.start()
	r.settle()
	r.expectAll("a.log.1:"+text, "other:"+lines("other", 100))
}

func TestATemporaryArchiveOutlivesItsOriginal(t *testing.T) {
	r := newRig(t, allFiles)
	read, unread := lines("read", 100), lines("unread", 100)
	r.append("a.log", read)
	r.start()
	r.stop()
	r.remove("a.log")
	archive := zipOf(read + unread)
	r.append("tmp", archive[:100])
	r.start()
	r.run(3 * time.Minute)
	r.append("tmp", archive[100:])
	r.settle()
	r.expectAll("a.log:" + read + unread)
}

func TestARotatedCopyThatCannotBeReadIsNamed(t *testing.T) {
	r := newRig(t, oneLog)
	r.append("a.log", "one\n")
	r.start()
	r.run(5 * time.Second)
	r.append("a.log.1.zip", zipOf("two\n", "three\n"))
	r.settle()
	r.expect("a.log:one\n")
	for _, entry := range r.in.Status().Entries {
		if entry.Location == r.path("a.log.1.zip") && entry.State == Failing && strings.Contains(entry.Reason, "several files") {
			return
		}
	}
	t.Errorf("status: %+v", r.in.Status().Entries)
}

func TestAnUpgradeLeavesTheArchivesThatWerePassedOver(t *testing.T) {
	for glob, config := range map[string]string{"narrow": oneLog, "wide": allFiles} {
		t.Run(glob, func(t *testing.T) {
			r := newRig(t, config)
			pack := packers[".zst"]
			r.append("a.log", "one\n")
			r.start()
			r.run(5 * time.Second)
			r.locked(func() {
				r.in.store.Agent.Config = []byte(`{"host":"test"}`)
				r.in.store.AgentChanged()
			})
			r.stop()
			r.append("a.log.3.zst", pack("shipped long ago\n"))
			r.must(os.Chtimes(filepath.Join(r.dir, "state", "state"), r.now, r.now))
			r.append("a.log.2.zst", pack("one\ntwo\n"))
			r.append("a.log.1.zst", pack("missed\n"))
			r.remove("a.log")
			r.open()
			r.kill()
			r.start()
			r.settle()
			path := map[string]string{"narrow": "a.log", "wide": "a.log.1.zst"}[glob]
			r.expectAll("a.log:one\ntwo\n", path+":missed\n")
		})
	}
}
