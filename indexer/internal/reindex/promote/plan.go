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
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source/kafka"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Finder is what planning needs of the search engine. The package elastic says what each method does.
type Finder interface {
	Overrun(ctx context.Context, indices []string, ranges []output.Range) ([]chunk.StreamID, error)
	Names(ctx context.Context, prefixes []string, hidden bool) ([]string, error)
	Refresh(ctx context.Context, indices []string) error
	Read(ctx context.Context, q output.Query, visit func([]output.Document) error) error
	Holds(ctx context.Context, index string, ranges []output.Range) (bool, error)
	RulesOf(ctx context.Context, index string) ([]string, error)
}

// planner works out which streams the replay replaces, and in which indices.
type planner struct {
	engine Finder
	states stateStore
	replay *replay.Replay
	live   *route.Schema
}

// refresh lets the planner's searches see all that has been written to the live indices.
func (p planner) refresh(ctx context.Context) error {
	return p.engine.Refresh(ctx, output.Patterns(p.live.Prefixes))
}

// readPositions fails if the live group has begun again with other states since before was read.
func (p planner) readPositions(ctx context.Context, live kafka.Group, before positions) (at positions, err error) {
	at.generations = generations{}
	for id, c := range live.Commits {
		if was := before.generations[id]; was != "" && was != c.Generation {
			return at, errors.New("the live group's offsets were reset meanwhile; run the command again")
		}
		at.generations[id] = c.Generation
	}
	if at.live, err = p.states.positions(ctx, groupStates{p.replay.Live, at.generations}); err != nil {
		return at, err
	}
	if at.replayed, err = p.states.positions(ctx, replayStates(p.replay, at.generations)); err != nil {
		return at, err
	}
	if at.groups, err = state.ReadGroups(ctx, p.states.Store, p.replay.Live, p.live); err != nil {
		return at, err
	}
	stored, err := p.replay.Seams(ctx, p.states.Store)
	at.seams = map[chunk.StreamID]uint64{}
	for stream := range at.replayed {
		seam, isStored := stored[stream]
		at.seams[stream] = seam
		if isStored && seam == 0 {
			at.late = append(at.late, stream)
		}
	}
	return at, err
}

// leaveMisjoined gives up the streams whose live and replayed documents would overlap or leave a hole,
// by setting their seams to replay.Left, both in at and in the store.
func (p planner) leaveMisjoined(ctx context.Context, at positions, changed []chunk.StreamID, paused bool) error {
	var left []state.Entry
	leave := func(stream chunk.StreamID) {
		if at.seams[stream] != replay.Left {
			at.seams[stream] = replay.Left
			left = append(left, p.replay.Seam(stream, replay.Left))
		}
	}
	// Only during the pause do both groups stand at the same record, so that their states can be compared.
	for stream, replayed := range at.replayed {
		if live, known := at.live[stream]; paused && known && (live.endedVersion() != replayed.endedVersion() || live.settled < at.seams[stream] && !at.readBack(stream)) {
			leave(stream)
		}
	}
	// Copies of a late stream's live documents do no harm if they are the same as the replay's.
	for _, stream := range at.late {
		if paused && !at.live[stream].lead.Equal(at.replayed[stream].lead) {
			leave(stream)
		}
	}
	if paused && !p.replay.IsRollback {
		if err := p.leaveDoubled(ctx, at, leave); err != nil {
			return err
		}
	}
	beforeSeams := []output.Range{}
	for _, stream := range changed {
		seam := at.seams[stream]
		if seam == 0 || seam == replay.Left || at.readBack(stream) {
			continue
		}
		beforeSeams = append(beforeSeams, output.Range{Stream: stream, To: seam})
	}
	overrun, err := p.engine.Overrun(ctx, output.Patterns(p.live.Prefixes), beforeSeams)
	if err != nil {
		return err
	}
	for _, stream := range overrun {
		leave(stream)
	}
	// An event that interleaves with others may hold lines from past the seam without covering it.
	err = p.engine.Read(ctx, output.Query{Indices: output.Patterns(p.live.Prefixes), Ranges: beforeSeams, Interleaved: true}, func(documents []output.Document) error {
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
	for cut := at.cutJoins(); paused && cut != nil; cut = at.cutJoins() {
		for _, stream := range cut {
			leave(stream)
		}
	}
	return p.states.Save(ctx, left)
}

// leaveDoubled finds the streams that have a doubtful offset at which no live document begins. The line
// there is then in one from before the seam, if there are any, and the replay has it too.
func (p planner) leaveDoubled(ctx context.Context, at positions, leave func(chunk.StreamID)) error {
	live := output.Patterns(p.live.Prefixes)
	unseen := map[output.Range]bool{}
	for stream, replayed := range at.replayed {
		for _, offset := range replayed.doubtful {
			if at.replaces(stream) {
				unseen[output.Range{Stream: stream, From: offset, To: offset + 1}] = true
			}
		}
	}
	if len(unseen) == 0 {
		return nil
	}
	err := p.engine.Read(ctx, output.Query{Indices: live, Ranges: slices.Collect(maps.Keys(unseen))}, func(documents []output.Document) error {
		for _, d := range documents {
			stream, offset, _ := document.ParseID(d.ID)
			delete(unseen, output.Range{Stream: stream, From: offset, To: offset + 1})
		}
		return nil
	})
	for place := range unseen {
		beforeSeam := []output.Range{{Stream: place.Stream, To: at.seams[place.Stream]}}
		for _, pattern := range live {
			held := false
			if err == nil && at.replaces(place.Stream) {
				held, err = p.engine.Holds(ctx, pattern, beforeSeam)
			}
			if held {
				leave(place.Stream)
			}
		}
	}
	return err
}

// affected gives the names to exchange: those found earlier, those that the replay
// wrote to, and those that hold documents of the streams that it replaces.
func (p planner) affected(ctx context.Context, at positions, streams []chunk.StreamID, earlier []string) ([]string, error) {
	names := map[string]bool{}
	for _, name := range earlier {
		names[name] = true
	}
	replayed, err := p.engine.Names(ctx, p.replay.Prefixed(p.live.Prefixes), true)
	if err != nil {
		return nil, err
	}
	for _, name := range replayed {
		names[strings.TrimPrefix(name, p.replay.Prefix)] = true
	}
	live, err := p.engine.Names(ctx, p.live.Prefixes, false)
	for _, name := range live {
		if !names[name] && err == nil {
			names[name], err = p.holdsReplaced(ctx, at, name, streams)
		}
	}
	maps.DeleteFunc(names, func(_ string, affected bool) bool { return !affected })
	return slices.Sorted(maps.Keys(names)), err
}

// holdsReplaced says whether an index has documents of the streams that the replay's are to replace.
// Another group that reads the same topic has documents of them too, and keeps those.
func (p planner) holdsReplaced(ctx context.Context, at positions, name string, streams []chunk.StreamID) (bool, error) {
	var replaced, beforeSeams []output.Range
	for _, stream := range streams {
		if !at.replaces(stream) {
			continue
		}
		seam := at.seams[stream]
		replaced = append(replaced, output.Range{Stream: stream, From: seam, To: chunk.MaxOffset})
		if seam > 0 {
			beforeSeams = append(beforeSeams, output.Range{Stream: stream, To: seam})
		}
	}
	writers, err := p.engine.RulesOf(ctx, name)
	if err != nil {
		return false, err
	}
	if !at.groups.OthersOnly(writers) {
		return p.engine.Holds(ctx, name, replaced)
	}
	if misleads, err := p.engine.Holds(ctx, name, beforeSeams); err != nil || !misleads {
		return false, err
	}
	return false, fmt.Errorf("another group has indexed the same files into %s, so it is not sure where this group's documents end in those that the replay met in their middle; "+
		"replay only files that Kafka holds whole, with --source, --host or an earlier --from", name)
}

// checkCluster refuses a replay that does not name its Kafka cluster and has no stream in common
// with the live group, since a group of the same name on another cluster may have made it.
func (p planner) checkCluster(at positions) error {
	if p.replay.Cluster != "" || len(at.replayed) == 0 {
		return nil
	}
	for stream := range at.replayed {
		if _, known := at.live[stream]; known {
			return nil
		}
	}
	return fmt.Errorf("the live indexers know none of the files in %s*, so a group of the same name on another Kafka cluster may have made it; replay with another prefix, and promote that", p.replay.Prefix)
}
