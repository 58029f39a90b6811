package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	elasticsearchVersion = "8.19.7"
	openSearchVersion    = "3.5.0"
	// nobody runs the engines for root, which they refuse.
	nobody = 65534
)

const engineSettings = `discovery.type: single-node
network.host: 127.0.0.1
http.port: %d
transport.port: %d
cluster.routing.allocation.disk.threshold_enabled: false
cluster.max_shards_per_node: 5000
indices.breaker.total.use_real_memory: false
`

// The pattern is the one that both engines ship with.
const engineLogging = `appender.out.type=Console
appender.out.name=out
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=[%d{ISO8601}][%-5p][%-25c{1.}] [%node_name]%marker %m%n
rootLogger.level=info
rootLogger.appenderRef.out.ref=out
`

// Search is the engine that the set has chosen.
func (s Set) Search() *Server {
	if s.Engine == OpenSearch {
		return s.openSearch()
	}
	return s.elasticsearch()
}

// URL is where an engine answers.
func (s *Server) URL() string { return "http://" + s.Address }

// elasticsearch is Elastic's build for plugin tests: the real server, without
// most modules (no ILM, reindex, Painless or match_only_text).
func (s Set) elasticsearch() *Server {
	server := s.engine("Elasticsearch "+elasticsearchVersion, Elasticsearch, 200)
	server.command = func(ctx context.Context) (*exec.Cmd, error) {
		java, err := javaHome(ctx)
		if err != nil {
			return nil, err
		}
		name := "elasticsearch-" + elasticsearchVersion
		dir, err := download(name, func(dir string) error {
			err := fetchFromMaven(ctx, dir, artifact{"org.elasticsearch.distribution.integ-test-zip", "elasticsearch", elasticsearchVersion, "zip"})
			if err != nil {
				return err
			}
			zip := filepath.Join(dir, name+".zip")
			_, err = run(ctx, "unzip", "-q", zip, "-d", dir)
			return errors.Join(err, os.Remove(zip))
		})
		if err != nil {
			return nil, err
		}
		return s.engineCommand(server, installation{
			program: Elasticsearch, variables: "ES", home: filepath.Join(dir, name), java: java, port: 200,
			settings: cmp.Or(s.overrides.elasticsearch, "xpack.security.enabled: false\n"),
		})
	}
	return server
}

func (s Set) openSearch() *Server {
	server := s.engine("OpenSearch "+openSearchVersion, OpenSearch, 201)
	server.command = func(ctx context.Context) (*exec.Cmd, error) {
		dir, err := download("opensearch-"+openSearchVersion, func(dir string) error {
			_, err := run(ctx, "micromamba", "create", "-q", "-y", "-p", dir, "-c", "conda-forge", "opensearch="+openSearchVersion)
			return err
		})
		if err != nil {
			return nil, err
		}
		return s.engineCommand(server, installation{
			program: OpenSearch, variables: "OPENSEARCH", home: filepath.Join(dir, "libexec", "opensearch"),
			java: filepath.Join(dir, "lib", "jvm"), port: 201,
		})
	}
	return server
}

func (s Set) engine(name, folder string, port int) *Server {
	server := &Server{Name: name, Address: s.address(port), Dir: filepath.Join(s.Dir(), folder)}
	server.ready = func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL()+"/_cluster/health?wait_for_status=yellow&timeout=1s", nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return errors.New(response.Status)
		}
		return nil
	}
	return server
}

// installation is a downloaded engine.
type installation struct {
	program, home, java string
	// variables is the prefix of the environment variables that its scripts read.
	variables string
	port      int
	settings  string
}

// engineCommand gives the server a home of its own, so that the download is never written to.
func (s Set) engineCommand(server *Server, from installation) (*exec.Cmd, error) {
	if _, err := os.Stat(filepath.Join(server.Dir, "tmp")); err != nil {
		if err := makeHome(server.Dir, from.home); err != nil {
			return nil, err
		}
	}
	shipped, err := os.ReadFile(filepath.Join(from.home, "config", "jvm.options"))
	if err != nil {
		return nil, err
	}
	err = writeFiles(filepath.Join(server.Dir, "config"), map[string]string{
		from.program + ".yml": fmt.Sprintf(engineSettings, s.Ports+from.port, s.Ports+from.port+100) + from.settings,
		"log4j2.properties":   engineLogging,
		"jvm.options":         withoutTuning(string(shipped)) + strings.Join(s.jvmFlags(1024), "\n") + "\n",
	})
	if err = errors.Join(err, writeFiles(filepath.Join(server.Dir, "config"), s.overrides.engineFiles)); err != nil {
		return nil, err
	}
	command := exec.Command(filepath.Join(server.Dir, "bin", from.program))
	command.Env = append(os.Environ(), from.variables+"_JAVA_HOME="+from.java, from.variables+"_TMPDIR="+filepath.Join(server.Dir, "tmp"),
		from.variables+"_PATH_CONF="+filepath.Join(server.Dir, "config"), "CLI_JAVA_OPTS=-XX:TieredStopAtLevel=1")
	if os.Geteuid() != 0 {
		return command, nil
	}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return command, filepath.WalkDir(server.Dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, nobody, nobody))
	})
}

func makeHome(dir, download string) error {
	for _, name := range []string{"bin", "config", "lib", "modules", "agent"} {
		source := filepath.Join(download, name)
		if _, err := os.Stat(source); err != nil {
			continue
		}
		// Copies, since the engines' sandboxes tell their own code by its real path.
		if err := errors.Join(os.RemoveAll(filepath.Join(dir, name)), os.CopyFS(filepath.Join(dir, name), os.DirFS(source))); err != nil {
			return err
		}
	}
	for _, name := range []string{"plugins", "logs", "tmp"} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o755); err != nil {
			return err
		}
	}
	return nil
}

// withoutTuning drops the shipped choice of heap, collector and collector log.
func withoutTuning(options string) string {
	var kept strings.Builder
	for line := range strings.Lines(options + "\n") {
		if !strings.Contains(line, "-Xm") && !strings.Contains(line, "G1") && !strings.Contains(line, "-Xlog:gc") && !strings.Contains(line, "HeapDump") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
