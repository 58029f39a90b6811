package step

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/ua-parser/uap-go/uaparser"
	"go.yaml.in/yaml/v4"

	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/parse/pattern"
)

// userAgentFields name the values that parseUserAgent gives.
var userAgentFields = []string{"name", "version", "os.name", "os.version", "device.name"}

const (
	maxUserAgent         = 512
	rememberedUserAgents = 8192
)

// userAgentRule is one of over a thousand. Its regexp is compiled, and tried, only for a header that holds one of its words.
type userAgentRule struct {
	Regex string `yaml:"regex"`
	Flag  string `yaml:"regex_flag"`

	Family string `yaml:"family_replacement"`
	V1     string `yaml:"v1_replacement"`
	V2     string `yaml:"v2_replacement"`
	V3     string `yaml:"v3_replacement"`
	OS     string `yaml:"os_replacement"`
	OSV1   string `yaml:"os_v1_replacement"`
	OSV2   string `yaml:"os_v2_replacement"`
	OSV3   string `yaml:"os_v3_replacement"`
	Device string `yaml:"device_replacement"`

	words  [][]byte
	regexp func() *regexp.Regexp
}

// userAgentParser runs the ua-parser project's rules. The library's own parser tries each rule on each header.
type userAgentParser struct {
	Browsers []*userAgentRule `yaml:"user_agent_parsers"`
	Systems  []*userAgentRule `yaml:"os_parsers"`
	Devices  []*userAgentRule `yaml:"device_parsers"`

	known *lru.Cache[string, [][]byte]
}

var userAgents = sync.OnceValue(func() *userAgentParser {
	p := new(userAgentParser)
	if err := yaml.Unmarshal(uaparser.DefinitionYaml, p); err != nil {
		panic(err) // they are part of the program
	}
	for _, r := range slices.Concat(p.Browsers, p.Systems, p.Devices) {
		source := "(?" + r.Flag + ":" + r.Regex + ")"
		r.words = pattern.Words(source)
		r.regexp = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
	}
	p.known, _ = lru.New[string, [][]byte](rememberedUserAgents) // the size is valid
	return p
})

// parseUserAgent gives a value, perhaps empty, for each of userAgentFields. Callers share the result.
func parseUserAgent(header []byte) [][]byte {
	p := userAgents()
	header = header[:min(len(header), maxUserAgent)]
	values, known := p.known.Get(string(header))
	if !known {
		h := newUserAgentHeader(header)
		name, version := h.first(p.Browsers)
		system, systemVersion := h.first(p.Systems)
		device, _ := h.first(p.Devices)
		values = [][]byte{[]byte(cmp.Or(name, "Other")), []byte(version), []byte(system), []byte(systemVersion), []byte(device)}
		p.known.Add(string(header), values)
	}
	return values
}

type userAgentHeader struct {
	text, lower []byte
	pairs       [1 << 10]uint64 // a bit for each two adjacent bytes of lower
}

func newUserAgentHeader(header []byte) *userAgentHeader {
	s := &userAgentHeader{text: header, lower: bytes.ToLower(header)}
	for i := 1; i < len(s.lower); i++ {
		pair := uint(s.lower[i-1])<<8 | uint(s.lower[i])
		s.pairs[pair/64] |= 1 << (pair % 64)
	}
	return s
}

func (s *userAgentHeader) holds(word []byte) bool {
	for i := 1; i < len(word); i++ {
		if pair := uint(word[i-1])<<8 | uint(word[i]); s.pairs[pair/64]&(1<<(pair%64)) == 0 {
			return false
		}
	}
	return bytes.Contains(s.lower, word)
}

func (s *userAgentHeader) first(rules []*userAgentRule) (name, version string) {
	for _, r := range rules {
		if r.words != nil && !slices.ContainsFunc(r.words, s.holds) {
			continue
		}
		bounds := r.regexp().FindSubmatchIndex(s.text)
		if bounds == nil {
			continue
		}
		expand := func(templates ...string) string {
			return strings.TrimSpace(string(r.regexp().Expand(nil, []byte(cmp.Or(templates...)), s.text, bounds)))
		}
		name = expand(r.Family, r.OS, r.Device, "$1")
		if name != "" {
			parts := []string{expand(r.V1, r.OSV1, "$2"), expand(r.V2, r.OSV2, "$3"), expand(r.V3, r.OSV3, "$4")}
			return name, strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ".")
		}
	}
	return "", ""
}
