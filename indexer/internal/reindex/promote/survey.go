package promote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/partition"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// survey is what the saved states say at one time.
type survey struct {
	generations map[source.Partition]string
	live, ours  map[chunk.StreamID]progress
	// seams has every stream that the replay has a state for.
	seams  map[chunk.StreamID]uint64
	groups *state.Groups
}

// progress is how far a stream has come. Its documents before settled do not change.
type progress struct{ version, settled uint64 }

// replayed says whether the replay, and no live document, is to supply a document's lines.
func (s *survey) replayed(d *output.Document) bool {
	stream, offset, ours := document.ParseID(d.ID)
	seam, known := s.seams[stream]
	return ours && known && offset >= seam
}

func (p *Promotion) takeSurvey(ctx context.Context, live kafka.Group) (s survey, err error) {
	s.generations = map[source.Partition]string{}
	for id, c := range live.Commits {
		if before := p.generations[id]; before != "" && before != c.Generation {
			return s, errors.New("the live group's offsets were reset meanwhile; run the command again")
		}
		s.generations[id] = c.Generation
	}
	if s.live, err = p.scanProgress(ctx, states{p.Replay.Live, s.generations}); err != nil {
		return s, err
	}
	if s.ours, err = p.scanProgress(ctx, states{p.Replay.Group, ofReplay(s.generations)}); err != nil {
		return s, err
	}
	if s.groups, err = state.ReadGroups(ctx, p.Engine, p.Replay.Live, p.Live); err != nil {
		return s, err
	}
	stored, err := p.Replay.Seams(ctx, p.Engine)
	s.seams = map[chunk.StreamID]uint64{}
	for stream := range s.ours {
		s.seams[stream] = stored[stream]
	}
	return s, err
}

// states names a group's stream states.
type states struct {
	group       string
	generations map[source.Partition]string
}

func (s states) prefix(id source.Partition) string {
	return partition.StatePrefix(s.group, id, s.generations[id])
}

func ofReplay(live map[source.Partition]string) map[source.Partition]string {
	generations := map[source.Partition]string{}
	for id := range live {
		generations[id] = replay.Generation
	}
	return generations
}

func (p *Promotion) scanProgress(ctx context.Context, of states) (map[chunk.StreamID]progress, error) {
	found := map[chunk.StreamID]progress{}
	return found, p.scanStates(ctx, of, func(_ source.Partition, stream chunk.StreamID, at progress, _ []byte) error {
		found[stream] = at
		return nil
	})
}

func (p *Promotion) scanStates(ctx context.Context, of states, visit func(source.Partition, chunk.StreamID, progress, []byte) error) error {
	for id := range of.generations {
		err := replay.ScanStreams(ctx, p.Engine, of.prefix(id), func(stream chunk.StreamID, value []byte) error {
			state, err := p.Seal.Open(value)
			if err != nil {
				return fmt.Errorf("cannot open the state of the file %s: %w", stream, err)
			}
			return visit(id, stream, progress{state.Version(), state.Settled()}, value)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// leaveMisjoined gives up the streams whose live and replayed documents would overlap
// or leave a hole. Only with the live group held do both stand at the same record.
func (p *Promotion) leaveMisjoined(ctx context.Context, changed []chunk.StreamID, held bool) error {
	var left []state.Entry
	leave := func(stream chunk.StreamID) {
		if p.seams[stream] != replay.Left {
			p.seams[stream], left = replay.Left, append(left, p.Replay.Seam(stream, replay.Left))
		}
	}
	for stream, ours := range p.ours {
		if live, known := p.live[stream]; held && known && (live.version != ours.version || live.settled < p.seams[stream]) {
			leave(stream)
		}
	}
	beforeSeams := []output.Range{}
	for _, stream := range changed {
		seam := p.seams[stream]
		if seam == 0 || seam == replay.Left {
			continue
		}
		beforeSeams = append(beforeSeams, output.Range{Stream: stream, To: seam})
		if end, err := p.Covered(ctx, p.Live, stream, seam); err != nil {
			return err
		} else if end > seam {
			leave(stream)
		}
	}
	err := p.Read(ctx, output.Query{Indices: output.Patterns(p.Live.Prefixes), Ranges: beforeSeams, Interleaved: true}, func(documents []output.Document) error {
		for _, d := range documents {
			if stream, _, ours := document.ParseID(d.ID); ours {
				leave(stream)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return p.Save(ctx, left)
}

// affected gives the names to exchange: those that the replay wrote to, and those that hold what it replaces.
func (p *Promotion) affected(ctx context.Context, streams []chunk.StreamID) ([]string, error) {
	names := map[string]bool{}
	for name := range p.synced {
		names[name] = true
	}
	ours, err := p.Names(ctx, p.Replay.Prefixed(p.Live.Prefixes), true)
	if err != nil {
		return nil, err
	}
	for _, name := range ours {
		names[strings.TrimPrefix(name, p.Replay.Prefix)] = true
	}
	live, err := p.Names(ctx, p.Live.Prefixes, false)
	for _, name := range live {
		if !names[name] && err == nil {
			names[name], err = p.holdsReplaced(ctx, name, streams)
		}
	}
	maps.DeleteFunc(names, func(_ string, affected bool) bool { return !affected })
	return slices.Sorted(maps.Keys(names)), err
}

// holdsReplaced says whether an index has documents of the streams that the replay's are to replace.
// Another group that reads the same topic has documents of them too, and keeps those.
func (p *Promotion) holdsReplaced(ctx context.Context, name string, streams []chunk.StreamID) (bool, error) {
	var replaced, beforeSeams []output.Range
	for _, stream := range streams {
		if seam, known := p.seams[stream]; known && seam != replay.Left {
			replaced = append(replaced, output.Range{Stream: stream, From: seam, To: chunk.MaxOffset})
			if seam > 0 {
				beforeSeams = append(beforeSeams, output.Range{Stream: stream, To: seam})
			}
		}
	}
	writers, err := p.RulesOf(ctx, name)
	if err != nil {
		return false, err
	}
	if !p.groups.OthersOnly(writers) {
		return p.Holds(ctx, name, replaced)
	}
	if misleads, err := p.Holds(ctx, name, beforeSeams); err != nil || !misleads {
		return false, err
	}
	return false, fmt.Errorf("another group has indexed the same files into %s, so it is not sure where this group's documents end in those that the replay met in their middle; "+
		"replay only files that Kafka holds whole, with --source, --host or an earlier --from", name)
}

// checkOwnReplay is for a replay that does not name its Kafka cluster, which a group of the same name on another may have made.
func (p *Promotion) checkOwnReplay() error {
	for stream := range p.ours {
		if _, known := p.live[stream]; known {
			return nil
		}
	}
	if p.Replay.Cluster != "" || len(p.ours) == 0 {
		return nil
	}
	return fmt.Errorf("the live indexers know none of the files in %s*, so a group of the same name on another Kafka cluster may have made it; replay with another prefix, and promote that", p.Replay.Prefix)
}

// Plan gives the names that a promote would exchange now, and the number of files replayed. It writes nothing.
func (p *Promotion) Plan(ctx context.Context) (names []string, files int, err error) {
	live, err := p.Group(ctx, p.Replay.Live)
	if err == nil {
		err = p.Refresh(ctx, output.Patterns(p.Live.Prefixes))
	}
	if err != nil {
		return nil, 0, err
	}
	scratch := *p
	if scratch.survey, err = p.takeSurvey(ctx, live); err != nil {
		return nil, 0, err
	}
	if err := scratch.checkOwnReplay(); err != nil {
		return nil, 0, err
	}
	names, err = scratch.affected(ctx, slices.Collect(maps.Keys(scratch.seams)))
	if err == nil {
		_, err = p.Exchangeable(ctx, names)
	}
	return names, len(scratch.seams), err
}
