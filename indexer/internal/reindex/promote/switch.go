package promote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/reindex/replay"
	"github.com/tailrace-logs/tailrace/indexer/internal/source"
	"github.com/tailrace-logs/tailrace/internal/format/chunk"
)

// decisionVersion is the format of the decisions that this release stores. Version 1 had no number.
const decisionVersion = 2

// decision is a hold's outcome, and so a stored format. Once it is stored, any run can complete the switch.
type decision struct {
	Version     int                         `json:"version"`
	Exchanges   []output.Exchange           `json:"exchanges"`
	Generations map[source.Partition]string `json:"generations"`
	// Others has the holds of the other groups, by their hashes.
	Others map[string]state.Hold `json:"others,omitempty"`
	// WayBack had another key in version 1, so that a release which would pass over the newer fields refuses it all.
	WayBack   json.RawMessage `json:"back"`
	WayBackV1 json.RawMessage `json:"way_back,omitempty"`
}

func parseDecision(outcome []byte) (d decision, err error) {
	if err := json.Unmarshal(outcome, &d); err != nil || d.Version > decisionVersion {
		return d, errors.New("an earlier promote's decision is of a newer format; run the command with that release")
	}
	if d.WayBack == nil {
		d.WayBack = d.WayBackV1
	}
	return d, nil
}

// prepareSwitch does all that needs the indexers paused and that changes nothing for users.
func (p *Promotion) prepareSwitch(ctx context.Context) ([]byte, error) {
	if err := p.pause(ctx); err != nil {
		return nil, err
	}
	live, err := p.awaitHeld(ctx)
	if err != nil {
		return nil, err
	}
	ends := live.Leased()
	if err := p.Extend(ctx, p.Replay, ends, true); err != nil {
		return nil, err
	}
	if err := p.syncToRest(ctx, live); err != nil {
		return nil, err
	}
	back := p.Replay.NewWayBack(p.NewID(), ends, p.Now())
	if err := p.saveWayBack(ctx, back); err != nil {
		return nil, err
	}
	d := decision{Version: decisionVersion, Generations: p.generations, Others: p.others, WayBack: back.Encode()}
	names := slices.Sorted(maps.Keys(p.synced))
	blocked, err := p.Exchangeable(ctx, names)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		e := output.Exchange{Name: name, New: p.Replay.Prefix + name, Kept: back.Prefix + name, Blocked: slices.Contains(blocked, name), Copied: &p.synced[name].copied}
		if strings.HasPrefix(e.New, replay.KeptPrefix) {
			e.Renamed = replay.RestoredPrefix + back.ID + "-" + name
		}
		d.Exchanges = append(d.Exchanges, e)
	}
	return json.Marshal(d)
}

func (p *Promotion) saveWayBack(ctx context.Context, back *replay.Replay) error {
	var seams []state.Entry
	left := 0
	for stream, seam := range p.seams {
		if seam == replay.Left {
			left++
		} else if seam > 0 {
			seams = append(seams, back.Seam(stream, seam))
		}
	}
	if left > 0 {
		p.Say("%d of %d files keep their live documents: an event that began before the range is still open or has grown, or Kafka lacks some of their bytes.", left, len(p.seams))
	}
	if err := p.Save(ctx, seams); err != nil {
		return err
	}
	replayed := func(stream chunk.StreamID) bool { seam, known := p.seams[stream]; return known && seam != replay.Left }
	return p.copyStates(ctx, replayed, states{p.Replay.Live, p.generations}, states{back.Group, ofReplay(p.generations)})
}

func (p *Promotion) copyStates(ctx context.Context, chosen func(chunk.StreamID) bool, from, to states) error {
	const batchBytes = 2 << 20
	var entries []state.Entry
	size := 0
	err := p.scanStates(ctx, from, func(id source.Partition, stream chunk.StreamID, at progress, value []byte) (err error) {
		if !chosen(stream) {
			return nil
		}
		entries = append(entries, state.Entry{Key: to.prefix(id) + stream.String(), Version: at.version, Value: value})
		if size += len(value); size >= batchBytes {
			err, entries, size = p.Save(ctx, entries), nil, 0
		}
		return err
	})
	if err != nil {
		return err
	}
	return p.Save(ctx, entries)
}

// complete carries out a decision. Each step may be repeated.
func (p *Promotion) complete(ctx context.Context, h state.Hold, outcome []byte) (*Result, error) {
	d, err := parseDecision(outcome)
	if err != nil {
		return nil, err
	}
	back, err := replay.Parse(d.WayBack)
	if err == nil {
		err = p.detainOthers(ctx, d.Others)
	}
	if err == nil {
		err = p.Exchange(ctx, d.Exchanges)
	}
	if _, unchanged := errors.AsType[*output.UnchangedError](err); unchanged {
		if failed := p.releaseOthers(ctx, d.Others); failed != nil {
			return nil, fmt.Errorf("%w. %w", failed, ErrPaused)
		}
		return nil, errors.Join(err, p.board().Release(ctx, h))
	}
	if err == nil {
		err = p.releaseOthers(ctx, d.Others)
	}
	for _, e := range d.Exchanges {
		if err == nil {
			err = p.ledger().NoteIndex(ctx, back, e.Kept)
		}
	}
	if err == nil {
		err = p.handOver(ctx, d)
	}
	if err == nil && p.Replay.Selection.Corrects() {
		err = p.ledger().Note(ctx, p.Replay, replay.Corrected, d.WayBack)
	}
	if err == nil {
		err = p.ledger().Note(ctx, p.Replay, replay.Promoted, d.WayBack)
	}
	if err == nil {
		err = p.board().Release(ctx, h)
	}
	if err != nil {
		return nil, fmt.Errorf("%w. %w", err, ErrPaused)
	}
	return &Result{d.Exchanges, back}, nil
}

// handOver gives the live group the replay's states, whose open documents are those in the new indices.
func (p *Promotion) handOver(ctx context.Context, d decision) error {
	seams, err := p.Replay.Seams(ctx, p.Engine)
	if err != nil {
		return err
	}
	replayed := func(stream chunk.StreamID) bool { return seams[stream] != replay.Left }
	return p.copyStates(ctx, replayed, states{p.Replay.Group, ofReplay(d.Generations)}, states{p.Replay.Live, d.Generations})
}

// ReleaseIfDone makes good a run that died between its last two steps.
func ReleaseIfDone(ctx context.Context, store state.Store, live string) error {
	board := state.Holds{Store: store, Group: live}
	h, err := board.Read(ctx)
	if err != nil || !h.Active() {
		return err
	}
	if done, err := (replay.Ledger{Store: store, Live: live}).Noted(ctx, &replay.Replay{ID: h.Holder}, replay.Promoted); err != nil || done == nil {
		return err
	}
	return board.Release(ctx, h)
}
