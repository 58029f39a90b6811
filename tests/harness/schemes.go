package harness

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Scheme is a way in which a log is rotated, or replaced by a longer copy of itself.
type Scheme struct {
	Name string

	// file makes the log's path of an application's name.
	file      string
	archivers []archiver
	// rotate leaves the path empty or free, for the nth time.
	rotate func(f *folder, n int)
	// replace is set in place of rotate for a log that is written elsewhere. It brings all of that log to the path.
	replace func(f *folder, content []byte)
}

// The schemes, each named after a program that works so.
var (
	// Logrotate renames app.log to app.log.1, or copies and truncates it, and may compress the copy one rotation later.
	Logrotate = &Scheme{Name: "logrotate", file: "%s.log", archivers: archivers, rotate: (*folder).rotateByNumber}
	// Log4j renames app.log to app-2027-01-04-1.log, and compresses that at once.
	Log4j = &Scheme{Name: "log4j", file: "%s/app.log", archivers: archivers, rotate: (*folder).rotateByDate}
	// Svlogd renames current to @4000….s.
	Svlogd = &Scheme{Name: "svlogd", file: "%s/current", rotate: (*folder).rotateByTAI64N}
	// JUL is java.util.logging, which writes server.0.log and shifts every file up by one number.
	JUL = &Scheme{Name: "jul", file: "%s/server.0.log", rotate: (*folder).rotateByShifting}
	// Kubelet renames 0.log to 0.log.20270104-080301, and later compresses that under a temporary name. It is for loggen.Container.
	Kubelet = &Scheme{Name: "kubelet", file: "pods/shop_%s_0a1b2c3d-0000-0000-0000-000000000001/app/0.log", rotate: (*folder).rotateAsKubelet}
	// Rsync renames a longer copy over the file.
	Rsync = &Scheme{Name: "rsync", file: "%s.log", replace: (*folder).replaceByRenaming}
	// Upload truncates the file and writes a longer copy into it, with a pause on the way.
	Upload = &Scheme{Name: "upload", file: "%s.log", replace: (*folder).replaceSlowly}

	// Schemes lists them all.
	Schemes = []*Scheme{Logrotate, Log4j, Svlogd, JUL, Kubelet, Rsync, Upload}
)

// archiver is a program that compresses its standard input.
type archiver struct{ extension, command string }

var archivers = []archiver{{".gz", "gzip -1"}, {".zst", "zstd -1q"}, {".xz", "xz -0"}, {".bz2", "bzip2 -1"}, {".zip", "zip -1q"}}

// folder is where a scheme works on one log.
type folder struct {
	rig       *Rig
	random    *rand.Rand
	path      string
	archivers []archiver
}

func (f *folder) rotateByNumber(n int) {
	if n > 1 && f.random.IntN(2) == 0 {
		last := fmt.Sprint(f.path, ".", n-1)
		info, err := os.Stat(last)
		f.rig.Must(err)
		f.rig.Must(os.Chtimes(f.archive(last), time.Time{}, info.ModTime()))
	}
	rotated := fmt.Sprint(f.path, ".", n)
	if f.random.IntN(3) == 0 {
		f.rig.Must(errors.Join(os.WriteFile(rotated, f.read(f.path), 0o644), os.Truncate(f.path, 0)))
		return
	}
	f.rig.Must(os.Rename(f.path, rotated))
}

func (f *folder) rotateByDate(n int) {
	rotated := f.beside("app-%s-%d.log", time.Now().Format(time.DateOnly), n)
	f.rig.Must(os.Rename(f.path, rotated))
	f.rig.Append(f.path, "")
	f.archive(rotated)
}

func (f *folder) rotateByTAI64N(int) {
	const epoch = 1<<62 + 10
	now := time.Now()
	f.rig.Must(os.Rename(f.path, f.beside("@%016x%08x.s", epoch+now.Unix(), now.Nanosecond())))
}

func (f *folder) rotateByShifting(n int) {
	for ; n > 0; n-- {
		f.rig.Must(os.Rename(f.beside("server.%d.log", n-1), f.beside("server.%d.log", n)))
	}
}

func (f *folder) rotateAsKubelet(n int) {
	// The names go by the count and not by the clock, so that rotations within one second have a name each.
	name := func(n int) string {
		return f.path + time.Date(2027, 1, 4, 8, 0, n, 0, time.UTC).Format(".20060102-150405")
	}
	if n > 1 {
		last := name(n - 1)
		f.compress(archivers[0], last, last+".tmp")
		f.rig.Must(errors.Join(os.Rename(last+".tmp", last+".gz"), os.Remove(last)))
	}
	f.rig.Must(os.Rename(f.path, name(n)))
}

func (f *folder) replaceByRenaming(content []byte) {
	temporary := f.beside(".%s.%06x", filepath.Base(f.path), f.random.IntN(1<<24))
	f.rig.Must(errors.Join(os.WriteFile(temporary, content, 0o644), os.Rename(temporary, f.path)))
}

func (f *folder) replaceSlowly(content []byte) {
	cut := len(content)
	if len(f.read(f.path)) > 0 { // The first upload is in one piece, so that the agent has 1 KiB once it has anything.
		cut = f.random.IntN(len(content))
	}
	f.rig.Must(os.WriteFile(f.path, content[:cut], 0o644))
	time.Sleep(time.Duration(f.random.IntN(1200)) * time.Millisecond)
	f.rig.Append(f.path, string(content[cut:]))
}

// archive replaces a file by an archive in any of the scheme's formats, and gives the path of that.
func (f *folder) archive(path string) string {
	a := f.archivers[f.random.IntN(len(f.archivers))]
	f.compress(a, path, path+a.extension)
	f.rig.Must(os.Remove(path))
	return path + a.extension
}

func (f *folder) compress(a archiver, from, to string) {
	archive, err := os.Create(to)
	f.rig.Must(err)
	defer archive.Close()
	words := strings.Fields(a.command)
	command := exec.Command(words[0], words[1:]...)
	command.Stdin, command.Stdout = bytes.NewReader(f.read(from)), archive
	if err := command.Run(); err != nil {
		f.rig.T.Fatalf("%s (apt-get install zstd xz-utils bzip2 zip): %v", a.command, err)
	}
}

func (f *folder) beside(format string, args ...any) string {
	return filepath.Join(filepath.Dir(f.path), fmt.Sprintf(format, args...))
}

func (f *folder) read(path string) []byte {
	content, err := os.ReadFile(path)
	f.rig.Must(err)
	return content
}
