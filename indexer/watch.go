package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic"
)

// watchIndices makes an engine report the live indices that are deleted or restored, about once a checkpoint.
func (s *servers) watchIndices(config string) {
	engine, is := s.output.(*elastic.Engine)
	if !is {
		return
	}
	if absolute, err := filepath.Abs(config); err == nil {
		config = absolute
	}
	engine.Watch(s.Kafka.Group, "indexer replay -c "+shellWord(config)+" --in-place", min(max(s.Checkpoint, time.Second), time.Minute))
}

var plainWord = regexp.MustCompile(`^[\w./@%+=:,-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
