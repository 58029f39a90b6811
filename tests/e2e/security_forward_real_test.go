//go:build real

package e2e

import (
	"strings"
)

// withForwardAndArchive names the topic that the manual's table does.
const withForwardAndArchive = "{forward: [{topic: security-json}], archive: {url: 'file://$DIR/archive'}}"

func (s *secured) checkNamesForwardAndArchivePermissions() {
	indexer := s.indexer("unprivileged", s.As("indexer"), withForwardAndArchive)
	s.command(indexer, false, "check --connect", "Write on the topic security-json\n",
		"Write on the transactional ids tailrace-indexer-forward-*\n", "Read on the group tailrace-indexer-archive\n")
}

func (s *secured) forwardAndArchive() {
	for _, p := range s.programs {
		if p.Running() && strings.HasPrefix(p.Name, "indexer") {
			p.Stop()
		}
	}
	indexer := s.indexer("forwarding", s.As("indexer"), withForwardAndArchive)
	s.command(indexer, true, "check --connect", "ok    Create Kafka topic security-json\n", "ok    Write Kafka transactional ids")
	s.write("web-1", "forwarded")
	indexer.Start()
	waitForForwardedMessages(s.Rig, "security-json", "forwarded")
	indexer.Stop()
	indexer.Once()
	s.command(indexer, true, "cat --archive", "forwarded")
	if strings.Contains(indexer.Log(), "AUTHORIZATION") {
		s.t.Errorf("%s was refused something", indexer.Name)
	}
}
