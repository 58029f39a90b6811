package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tailrace-logs/tailrace/tests/loggen"
)

// Agent prepares an agent for the host. Its config is the rig's broker, topic
// and a state folder, with each YAML text laid over them; see Configure.
func (r *Rig) Agent(host string, config ...string) *Program {
	r.T.Helper()
	return r.program("edge-agent", host, fmt.Sprintf(`
kafka: {brokers: $BROKERS, topic: $TOPIC}
host: %q
state_dir: %q
http: ""`, host, r.Path("state/"+host)), config)
}

// Indexer prepares a replica. Its config is the rig's servers and names, with
// each YAML text laid over them. A file key takes the place of elasticsearch.
// Pipelines with no index, and events with no pipeline, go to $PREFIX-{source}-{yyyy.MM}.
func (r *Rig) Indexer(name string, config ...string) *Program {
	r.T.Helper()
	return r.program("indexer", name, `
kafka: {brokers: $BROKERS, topics: [$TOPIC], group: $GROUP}
elasticsearch: {urls: ["$ENGINE"], state_index: $PREFIX_state`+r.loginKeys()+`}
http: ""
pipelines: []`, config)
}

// CorpusAgent is an Agent with a source for each corpus; see CorpusFile.
func (r *Rig) CorpusAgent(host string, config ...string) *Program {
	r.T.Helper()
	return r.Agent(host, append([]string{r.CorpusSources(host, loggen.Corpora...)}, config...)...)
}

// CorpusSources is the sources key of an agent that ships these corpora.
func (r *Rig) CorpusSources(host string, corpora ...*loggen.Corpus) string {
	return r.sources(host, []string{"*.log"}, corpora)
}

// SchemeSources is CorpusSources for the files of all Schemes. Its globs match no rotated file.
func (r *Rig) SchemeSources(host string, corpora ...*loggen.Corpus) string {
	var globs []string
	for _, scheme := range Schemes {
		globs = append(globs, fmt.Sprintf(scheme.file, "*"))
	}
	slices.Sort(globs)
	return r.sources(host, slices.Compact(globs), corpora)
}

func (r *Rig) sources(host string, globs []string, corpora []*loggen.Corpus) string {
	sources := []byte("sources:\n")
	for _, corpus := range corpora {
		var paths []string
		for _, glob := range globs {
			paths = append(paths, strconv.Quote(r.CorpusFile(host, corpus, glob).Path))
		}
		sources = fmt.Appendf(sources, "- {name: %s, paths: [%s], encoding: %s, timezone: UTC}\n", corpus.Name, strings.Join(paths, ", "), corpus.Encoding)
	}
	return string(sources)
}

// CorpusIndexer is an Indexer with a pipeline for each corpus.
func (r *Rig) CorpusIndexer(name string, config ...string) *Program {
	r.T.Helper()
	return r.Indexer(name, append([]string{CorpusPipelines()}, config...)...)
}

// CorpusPipelines is the pipelines key of a CorpusIndexer, with any further corpora. More items may be appended to it.
func CorpusPipelines(further ...*loggen.Corpus) string {
	pipelines := []byte("pipelines:\n")
	for _, corpus := range slices.Concat(loggen.Corpora, further) {
		pipelines = fmt.Appendf(pipelines, "- {match: {source: %s}, steps: %s}\n", corpus.Name, corpus.Steps)
	}
	return string(pipelines)
}

// Configure writes the program's config anew. Mappings are merged and anything
// else is replaced. $DIR, $BROKER, $ENGINE, $TOPIC, $GROUP and $PREFIX are the rig's,
// and $BROKERS is the list of all its brokers.
func (p *Program) Configure(texts ...string) {
	r := p.rig
	r.T.Helper()
	config := r.parse(p.base)
	for _, text := range texts {
		merge(config, r.parse(text))
	}
	if pipelines := lookUp(config, "pipelines"); pipelines != nil {
		r.keepIndicesApart(pipelines)
	}
	if i := find(config, "elasticsearch"); i >= 0 && lookUp(config, "file") != nil {
		config.Content = append(config.Content[:i], config.Content[i+2:]...)
	}
	text, err := yaml.Marshal(config)
	r.Must(err)
	r.Must(os.MkdirAll(filepath.Dir(p.Config), 0o755))
	r.Must(os.WriteFile(p.Config, text, 0o644))
}

// Expand replaces the rig's variables, as Configure does.
func (r *Rig) Expand(text string) string {
	return strings.NewReplacer("$DIR", r.Dir, "$BROKERS", `["`+strings.Join(r.Brokers, `", "`)+`"]`, "$BROKER", r.Broker, "$ENGINE", r.EngineURL,
		"$TOPIC", r.Topic, "$GROUP", r.Group, "$PREFIX", r.Prefix).Replace(text)
}

func (r *Rig) parse(text string) *yaml.Node {
	r.T.Helper()
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(r.Expand(text)), &document); err != nil {
		r.T.Fatalf("%v in:\n%s", err, text)
	}
	if len(document.Content) == 0 {
		return &yaml.Node{Kind: yaml.MappingNode}
	}
	return document.Content[0]
}

func (r *Rig) keepIndicesApart(pipelines *yaml.Node) {
	if last := len(pipelines.Content) - 1; last < 0 || lookUp(pipelines.Content[last], "match") != nil {
		pipelines.Content = append(pipelines.Content, r.parse(""))
	}
	for _, pipeline := range pipelines.Content {
		if lookUp(pipeline, "index") == nil {
			merge(pipeline, r.parse("index: '$PREFIX-{source}-{yyyy.MM}'"))
		}
	}
}

func merge(base, over *yaml.Node) {
	for i := 0; i < len(over.Content); i += 2 {
		key, value := over.Content[i], over.Content[i+1]
		switch old := lookUp(base, key.Value); {
		case old == nil:
			base.Content = append(base.Content, key, value)
		case old.Kind == yaml.MappingNode && value.Kind == yaml.MappingNode:
			merge(old, value)
		default:
			*old = *value
		}
	}
}

func find(mapping *yaml.Node, key string) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

func lookUp(mapping *yaml.Node, key string) *yaml.Node {
	if i := find(mapping, key); i >= 0 {
		return mapping.Content[i+1]
	}
	return nil
}
