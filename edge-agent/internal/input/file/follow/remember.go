package follow

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/tailrace-logs/tailrace/edge-agent/internal/checkpoint"
	"github.com/tailrace-logs/tailrace/edge-agent/internal/settings"
)

// remembered is as much of a config as finding its files needs. It holds no secret.
type remembered struct {
	Host    string             `json:"host"`
	Sources []rememberedSource `json:"sources"`
	// GzipOnlyUntil is absent from the state of a release that read no archives but gzip.
	GzipOnlyUntil *int64 `json:"gzip_only_until"`
}

type rememberedSource struct {
	Name     string         `json:"name"`
	Paths    settings.Globs `json:"paths"`
	Exclude  settings.Globs `json:"exclude,omitempty"`
	Rotated  settings.Globs `json:"rotated,omitempty"`
	Encoding string         `json:"encoding,omitempty"`
	Ending   string         `json:"line_ending,omitempty"`
	MaxAge   time.Duration  `json:"ignore_older,omitempty"`

	Journal *settings.Journal `json:"journal,omitempty"`
	Syslog  *rememberedSyslog `json:"syslog,omitempty"`
	Stdin   bool              `json:"stdin,omitempty"`
}

// rememberedSyslog is the addresses by which a syslog source finds its backlog.
type rememberedSyslog struct {
	UDP string `json:"udp,omitempty"`
	TCP string `json:"tcp,omitempty"`
}

func rememberSyslog(s *settings.Syslog) *rememberedSyslog {
	if s == nil {
		return nil
	}
	return &rememberedSyslog{UDP: s.UDP, TCP: s.TCP}
}

func (r *rememberedSyslog) recall() *settings.Syslog {
	if r == nil {
		return nil
	}
	return &settings.Syslog{UDP: r.UDP, TCP: r.TCP}
}

func rememberConfig(config *settings.Config, gzipOnlyUntil int64) []byte {
	r := remembered{Host: config.Host, GzipOnlyUntil: &gzipOnlyUntil}
	for _, s := range config.Sources {
		r.Sources = append(r.Sources, rememberedSource{s.Name, s.Paths, s.Exclude, s.Rotated, s.Encoding, s.LineEnding, s.IgnoreOlder, s.Journal, rememberSyslog(s.Syslog), s.Stdin})
	}
	text, _ := json.Marshal(r) // strings and numbers always encode
	return text
}

// gzipOnlyUntil gives the time of the upgrade to a release that reads all archives, from a state that was last saved at savedAt.
func gzipOnlyUntil(config []byte, savedAt int64) int64 {
	var r remembered
	if err := json.Unmarshal(config, &r); err != nil { // no agent has run on it
		return 0
	}
	if r.GzipOnlyUntil == nil {
		return savedAt
	}
	return *r.GzipOnlyUntil
}

// LastConfig gives a config that finds the files which the last agent on a state folder shipped.
func LastConfig(stateDir string) (*settings.Config, error) {
	agent, err := checkpoint.ReadAgent(stateDir)
	if err != nil {
		return nil, err
	}
	var r remembered
	if err := json.Unmarshal(agent.Config, &r); err != nil {
		return nil, fmt.Errorf("no agent has run on %s; name its config with -c, or its state folder with --state-dir", stateDir)
	}
	config := settings.Default()
	config.Host = r.Host
	config.StateDir = stateDir
	for _, s := range r.Sources {
		config.Sources = append(config.Sources, settings.Source{
			Name: s.Name, Paths: s.Paths, Exclude: s.Exclude, Rotated: s.Rotated, Encoding: s.Encoding, LineEnding: s.Ending, IgnoreOlder: s.MaxAge,
			Journal: s.Journal, Syslog: s.Syslog.recall(), Stdin: s.Stdin,
		})
	}
	return config, nil
}
