package promote

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// Exchanger is what the switch needs of the search engine. The package elastic says what each method does.
type Exchanger interface {
	Exchangeable(ctx context.Context, names []string) (blocked []string, err error)
	Exchange(ctx context.Context, exchanges []output.Exchange) error
}

// decisionVersion is the format of the decisions that this release stores. Version 1 had no number.
const decisionVersion = 2

// decision is a hold's outcome, and so a stored format. Once it is stored, any run can complete the switch.
type decision struct {
	Version     int               `json:"version"`
	Exchanges   []output.Exchange `json:"exchanges"`
	Generations generations       `json:"generations"`
	// Others has the holds of the other groups, by their hashes.
	Others map[string]state.Hold `json:"others,omitempty"`
	// Rollback has another key than in version 1, so that a release which would overlook the newer fields refuses it all.
	Rollback   json.RawMessage `json:"back"`
	RollbackV1 json.RawMessage `json:"way_back,omitempty"`
}

func parseDecision(outcome []byte) (d decision, err error) {
	if err := json.Unmarshal(outcome, &d); err != nil || d.Version > decisionVersion {
		return d, errors.New("an earlier promote's decision is of a newer format; run the command with that release")
	}
	if d.Rollback == nil {
		d.Rollback = d.RollbackV1
	}
	return d, nil
}

// switcher gives the live names to the new indices, and the replay's states to the live group.
type switcher struct {
	engine  Exchanger
	env     Environment
	states  stateStore
	catalog replay.Catalog
	pauser  *pauser
	replay  *replay.Replay
}

// prepare saves what an undo will need, and gives the decision to store. The live group must be paused at ends.
func (s switcher) prepare(ctx context.Context, at positions, ends source.Offsets, copied watermarks) ([]byte, error) {
	rollback := s.replay.NewRollback(s.env.NewID(), ends, s.env.Now())
	if err := s.saveRollback(ctx, at, rollback); err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(copied))
	blocked, err := s.engine.Exchangeable(ctx, names)
	if err != nil {
		return nil, err
	}
	d := decision{Version: decisionVersion, Generations: at.generations, Others: s.pauser.others, Rollback: rollback.Encode()}
	for _, name := range names {
		e := output.Exchange{Name: name, New: s.replay.Prefix + name, Kept: rollback.Prefix + name, Blocked: slices.Contains(blocked, name), Copied: new(copied[name])}
		if strings.HasPrefix(e.New, replay.KeptPrefix) {
			e.Renamed = replay.RestoredPrefix + rollback.ID + "-" + name
		}
		d.Exchanges = append(d.Exchanges, e)
	}
	return json.Marshal(d)
}

// saveRollback gives the rollback the seams and the live states of the streams that are replaced.
func (s switcher) saveRollback(ctx context.Context, at positions, rollback *replay.Replay) error {
	var seams []state.Entry
	left := 0
	for stream, seam := range at.seams {
		switch live, known := at.live[stream]; {
		case seam == replay.Left:
			left++
		case known && live.settled < seam:
			// An event from before the seam may yet grow under the new rules, and the old ones would not know by which lines.
			seams = append(seams, rollback.Seam(stream, replay.Left))
		case seam > 0:
			seams = append(seams, rollback.Seam(stream, seam))
		}
	}
	if left > 0 {
		s.env.Say("%d of %d files keep their live documents: an event that began before the range is still open or has grown, or Kafka lacks some of their bytes.", left, len(at.seams))
	}
	if err := s.states.Save(ctx, seams); err != nil {
		return err
	}
	return s.states.copy(ctx, groupStates{s.replay.Live, at.generations}, replayStates(rollback, at.generations), at.replaces)
}

// complete carries out a decision and releases its hold. Each step may be repeated.
func (s switcher) complete(ctx context.Context, h state.Hold, outcome []byte) (*Result, error) {
	d, err := parseDecision(outcome)
	if err != nil {
		return nil, err
	}
	rollback, err := replay.Parse(d.Rollback)
	if err != nil {
		return nil, leavesPaused(err)
	}
	if err := s.pauser.detainOthers(ctx, d.Others); err != nil {
		return nil, leavesPaused(err)
	}
	refusal := s.engine.Exchange(ctx, d.Exchanges)
	if _, unchanged := errors.AsType[*output.UnchangedError](refusal); refusal != nil && !unchanged {
		return nil, leavesPaused(refusal)
	}
	if err := s.pauser.releaseOthers(ctx, d.Others); err != nil {
		return nil, leavesPaused(err)
	}
	if refusal != nil {
		return nil, errors.Join(refusal, s.pauser.holds().Release(ctx, h))
	}
	if err := s.handOver(ctx, d, rollback); err != nil {
		return nil, leavesPaused(err)
	}
	if err := s.pauser.holds().Release(ctx, h); err != nil {
		return nil, leavesPaused(err)
	}
	return &Result{d.Exchanges, rollback}, nil
}

// handOver follows the exchange. It gives the live group the replay's states, whose open
// documents are those in the new indices, and records the promote with its rollback.
func (s switcher) handOver(ctx context.Context, d decision, rollback *replay.Replay) error {
	for _, e := range d.Exchanges {
		if err := s.catalog.RecordIndex(ctx, rollback, e.Kept); err != nil {
			return err
		}
	}
	seams, err := s.replay.Seams(ctx, s.states.Store)
	if err != nil {
		return err
	}
	replaced := func(stream chunk.StreamID) bool { return seams[stream] != replay.Left }
	if err := s.states.copy(ctx, replayStates(s.replay, d.Generations), groupStates{s.replay.Live, d.Generations}, replaced); err != nil {
		return err
	}
	if s.replay.Selection.Corrects() {
		if err := s.catalog.Record(ctx, s.replay, replay.Corrected, d.Rollback); err != nil {
			return err
		}
	}
	return s.catalog.Record(ctx, s.replay, replay.Promoted, d.Rollback)
}
