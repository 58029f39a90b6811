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

// The engines that a set can run.
const (
	Elasticsearch  = "elasticsearch"
	Elasticsearch9 = "elasticsearch9"
	OpenSearch     = "opensearch"
	// OpenSearch2 has its security plugin on; see Login.
	OpenSearch2 = "opensearch2"
)

// release is one version of an engine.
type release struct {
	// product in lower case names its program, and variables is the prefix of the environment variables that it reads.
	product, variables, version string
	// port is added to the set's Ports.
	port int
	// java is the oldest that it runs on.
	java int
	// install fetches what is missing, and says how to run it.
	install func(context.Context, release) (installation, error)
}

var releases = map[string]release{
	Elasticsearch:  {"Elasticsearch", "ES", "8.19.7", 200, 17, installElasticsearch},
	OpenSearch:     {"OpenSearch", "OPENSEARCH", "3.5.0", 201, 21, installOpenSearch},
	Elasticsearch9: {"Elasticsearch", "ES", "9.1.5", 202, 21, installElasticsearch},
	OpenSearch2:    {"OpenSearch", "OPENSEARCH", "2.19.1", 203, 21, installSecuredOpenSearch},
}

func (r release) program() string { return strings.ToLower(r.product) }

// installation is a downloaded engine.
type installation struct {
	home, java string
	// plugin is the folder of the security plugin, if it has that.
	plugin string
	// settings are further lines of its main config file, and files lie beside that.
	settings string
	files    map[string]string
}

// nobody runs the engines for root, which they refuse.
const nobody = 65534

const engineSettings = `discovery.type: single-node
network.host: 127.0.0.1
http.port: %d
transport.port: %d
path.repo: %q
node.attr.zone: a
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
func (s Set) Search() *Server { return s.engine(cmp.Or(s.Engine, Elasticsearch)) }

// URL is where an engine answers.
func (s *Server) URL() string { return "http://" + s.Address }

func (s Set) engine(name string) *Server {
	r := releases[name]
	server := &Server{Name: r.product + " " + r.version, Address: s.address(r.port), Dir: filepath.Join(s.Dir(), name)}
	server.command = func(ctx context.Context) (*exec.Cmd, error) {
		from, err := r.install(ctx, r)
		if err != nil {
			return nil, err
		}
		return s.engineCommand(server, r, from)
	}
	server.ready = func(ctx context.Context) error {
		return get(ctx, http.DefaultTransport, server.URL()+healthPath, s.Admin())
	}
	return server
}

const healthPath = "/_cluster/health?wait_for_status=yellow&timeout=1s"

// get gives nil if the answer is a success.
func get(ctx context.Context, transport http.RoundTripper, url string, as Login) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	as.Sign(request)
	request.Close = true
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

// installElasticsearch gives Elastic's build for plugin tests: the real server, without
// most modules (no ILM, reindex, Painless or match_only_text).
func installElasticsearch(ctx context.Context, r release) (installation, error) {
	java, err := javaHome(ctx, r.java)
	if err != nil {
		return installation{}, err
	}
	name := "elasticsearch-" + r.version
	dir, err := download(name, func(dir string) error {
		return unzipFromMaven(ctx, dir, artifact{"org.elasticsearch.distribution.integ-test-zip", "elasticsearch", r.version, "zip"})
	})
	return installation{home: filepath.Join(dir, name), java: java, settings: "xpack.security.enabled: false\n"}, err
}

// installOpenSearch brings its own Java, since OpenSearch 2 does not run on the newest.
func installOpenSearch(ctx context.Context, r release) (installation, error) {
	dir, err := download("opensearch-"+r.version, func(dir string) error {
		return fetchFromConda(ctx, dir, "opensearch="+r.version, fmt.Sprint("openjdk=", r.java))
	})
	return installation{home: filepath.Join(dir, "libexec", "opensearch"), java: condaJava(dir)}, err
}

// engineCommand gives the server a home of its own, so that the download is never written to.
func (s Set) engineCommand(server *Server, r release, from installation) (*exec.Cmd, error) {
	if _, err := os.Stat(filepath.Join(server.Dir, "tmp")); err != nil {
		if err := makeHome(server.Dir, from); err != nil {
			return nil, err
		}
	}
	shipped, err := os.ReadFile(filepath.Join(from.home, "config", "jvm.options"))
	if err != nil {
		return nil, err
	}
	if s.overrides.engineSettings != "" {
		from.settings, from.files = s.overrides.engineSettings, s.overrides.engineFiles
	}
	err = writeFiles(filepath.Join(server.Dir, "config"), map[string]string{
		r.program() + ".yml": fmt.Sprintf(engineSettings, s.Ports+r.port, s.Ports+r.port+100, filepath.Join(server.Dir, "tmp")) + from.settings,
		"log4j2.properties":  engineLogging,
		"jvm.options":        withoutTuning(string(shipped)) + strings.Join(s.jvmFlags(1024), "\n") + "\n",
	})
	if err = errors.Join(err, writeFiles(filepath.Join(server.Dir, "config"), from.files)); err != nil {
		return nil, err
	}
	command := exec.Command(filepath.Join(server.Dir, "bin", r.program()))
	command.Env = append(os.Environ(), r.variables+"_JAVA_HOME="+from.java, r.variables+"_TMPDIR="+filepath.Join(server.Dir, "tmp"),
		r.variables+"_PATH_CONF="+filepath.Join(server.Dir, "config"), "CLI_JAVA_OPTS=-XX:TieredStopAtLevel=1")
	if os.Geteuid() != 0 {
		return command, nil
	}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return command, filepath.WalkDir(server.Dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, nobody, nobody))
	})
}

func makeHome(dir string, from installation) error {
	sources := map[string]string{}
	for _, name := range []string{"bin", "config", "lib", "modules", "agent"} {
		sources[name] = filepath.Join(from.home, name)
	}
	if from.plugin != "" {
		sources[filepath.Join("plugins", securityPlugin)] = from.plugin
	}
	for name, source := range sources {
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
