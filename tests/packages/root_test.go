//go:build packages

package packages

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/tests/harness"
)

// root is a file system with just enough of this machine's programs to install a package.
type root struct {
	*harness.Rig
	dir string
}

var libraries = regexp.MustCompile(`(?m)(/\S+) \(0x`)

func newRoot(rig *harness.Rig) root {
	r := root{rig, rig.Path("root")}
	rig.T.Cleanup(func() { r.asRoot("rm", "-rf", r.dir) })
	for name, text := range map[string]string{
		"etc/passwd": "root:x:0:0::/root:/bin/sh\n", "etc/group": "root:x:0:\nadm:x:4:\n", "dev/null": "",
		"var/lib/dpkg/status":           "Package: passwd\nStatus: install ok installed\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: stands in\n",
		"var/lib/dpkg/info/passwd.list": "", "var/lib/dpkg/updates/.keep": "", "tmp/.keep": "",
	} {
		r.Append(r.path(name), text)
	}
	for name := range strings.FieldsSeq("sh rm tar diff dpkg dpkg-deb dpkg-split getent useradd usermod") {
		program, err := exec.LookPath(name)
		r.Must(err)
		r.borrow(program, "/bin/"+name)
		for _, library := range libraries.FindAllStringSubmatch(run(r.T, "ldd", program), -1) {
			r.borrow(library[1], library[1])
		}
	}
	return r
}

func (r root) path(name string) string { return filepath.Join(r.dir, name) }

func (r root) borrow(from, to string) {
	content, err := os.ReadFile(from)
	r.Must(err)
	r.Must(os.MkdirAll(filepath.Dir(r.path(to)), 0o755))
	r.Must(os.WriteFile(r.path(to), content, 0o755))
}

// inside runs a command in the root, as one of its users, with NAME=value pairs for its whole environment.
func (r root) inside(user string, environment []string, command ...string) string {
	r.T.Helper()
	chroot, err := exec.LookPath("chroot")
	r.Must(err)
	return r.asRoot(slices.Concat([]string{"env", "-i", "PATH=/usr/bin:/bin"}, environment, []string{chroot, "--userspec=" + user, r.dir}, command)...)
}

func (r root) dpkg(args ...string) {
	r.T.Helper()
	r.inside("root", nil, append([]string{"dpkg", "--force-bad-path"}, args...)...)
}

func (r root) asRoot(command ...string) string {
	r.T.Helper()
	if os.Geteuid() != 0 {
		command = append([]string{"sudo"}, command...)
	}
	return run(r.T, command...)
}

// run gives all that a command wrote. It must succeed.
func run(t harness.T, command ...string) string {
	t.Helper()
	output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(command, " "), err, output)
	}
	return string(output)
}
