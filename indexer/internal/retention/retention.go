// Package retention finds the indices that are past their pipelines' retention, and that nobody else has a use for.
package retention

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
)

// Engine is what a Review needs of the search engine.
type Engine interface {
	Concrete(ctx context.Context, prefixes []string) (map[string]string, error)
	Holdings(ctx context.Context, index string) (*elastic.Holdings, error)
	Now(ctx context.Context) (time.Time, error)
}

// Review judges one group's indices, once. It changes nothing.
type Review struct {
	Engine Engine
	Store  state.Store
	Group  string
	Rules  *pipeline.Set
	// HeedsOwnGroup gives a say to the rules that the group's indexers loaded last, which may be newer than Rules.
	HeedsOwnGroup bool

	own    *pipeline.Retention
	now    time.Time
	groups *state.Groups
	// loaded has the groups whose present rules have been read, by their hashes.
	loaded map[string]writer
}

// Verdict is on an index whose date is past the retention of a pipeline that names it.
type Verdict struct {
	// Name is the one that the rules give, and Index the same unless a promote has made that an alias.
	Name, Index string
	Documents   int64
	// KeptBecause is "" if the index is to be deleted.
	KeptBecause string
}

func (v Verdict) String() string {
	if v.Index != v.Name {
		return fmt.Sprintf("%s (an alias of %s)", v.Name, v.Index)
	}
	return v.Name
}

// Verdicts gives them in the order of their names. An index that cannot be judged adds to the error, and holds up no other.
func (r *Review) Verdicts(ctx context.Context) (verdicts []Verdict, err error) {
	if r.own, err = pipeline.ReadRetention(r.Rules.Text()); err != nil || !r.own.IsSet() {
		return nil, err
	}
	indices, err := r.Engine.Concrete(ctx, r.Rules.Schema().Prefixes)
	if err != nil {
		return nil, err
	}
	r.now = time.Now()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(indices)), func(name string) bool { return !r.isDue(name, "") })
	if len(names) == 0 {
		return nil, nil
	}
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	var errs []error
	for _, name := range names {
		verdict, err := r.judge(ctx, name, indices[name])
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			errs = append(errs, fmt.Errorf("looking into the index %s: %w", name, err))
		case verdict != nil:
			verdicts = append(verdicts, *verdict)
		}
	}
	return verdicts, errors.Join(errs...)
}

// judge gives nil for an index that has gone, or none of whose sources is due.
func (r *Review) judge(ctx context.Context, name, index string) (*Verdict, error) {
	held, err := r.Engine.Holdings(ctx, index)
	if err != nil || held == nil || !slices.ContainsFunc(sourcesOf(held), func(source string) bool { return r.isDue(name, source) }) {
		return nil, err
	}
	objection, err := r.objection(ctx, name, held)
	return &Verdict{Name: name, Index: index, Documents: held.Documents, KeptBecause: objection}, err
}

// prepare also asks the engine for the time, so that one wrong clock deletes nothing.
func (r *Review) prepare(ctx context.Context) (err error) {
	if r.groups, err = state.ReadGroups(ctx, r.Store, r.Group, r.Rules.Schema()); err != nil {
		return err
	}
	r.loaded = map[string]writer{}
	theirs, err := r.Engine.Now(ctx)
	if theirs.Before(r.now) {
		r.now = theirs
	}
	return err
}

// isDue says that one of the group's pipelines may have written a source to the index, and has no more use for it.
func (r *Review) isDue(index, source string) bool {
	return slices.ContainsFunc(r.own.Claims(index, source), func(c pipeline.Claim) bool { return c.Expired(r.now) })
}

// sourcesOf gives "", which stands for any, if the index shows none.
func sourcesOf(held *elastic.Holdings) []string {
	if len(held.Sources) == 0 {
		return []string{""}
	}
	return slices.Sorted(maps.Keys(held.Sources))
}

// firstWrites is how long the documents for which an index was created may be on their way. Until they come, nothing shows whose it is.
const firstWrites = 30 * time.Minute

// objection says why an index must stay, or is "".
func (r *Review) objection(ctx context.Context, index string, held *elastic.Holdings) (string, error) {
	if held.Obstacle != "" {
		return held.Obstacle, nil
	}
	writers, unknown, err := r.writers(ctx, held.Rules)
	if err != nil || unknown != "" {
		return unknown, err
	}
	if c, kept := r.keeper(claimsOf(writers, func(w writer) []pipeline.Claim { return w.Sharers(index) })); kept {
		return fmt.Sprintf("%s shares it, and %s", c.Pipeline, describe(c)), nil
	}
	onSource := func(source string) []pipeline.Claim {
		return claimsOf(writers, func(w writer) []pipeline.Claim { return w.Claims(index, source) })
	}
	if c, kept := r.keeper(onSource("")); kept && held.Documents == 0 && r.now.Sub(held.Created) < firstWrites {
		return fmt.Sprintf("it is new and empty, and %s may be about to write to it", c.Pipeline), nil
	}
	strangers := held.Documents
	for _, source := range slices.Sorted(maps.Keys(held.Sources)) {
		claims := onSource(source)
		if c, kept := r.keeper(claims); kept {
			return fmt.Sprintf("%s may write the source %q to it, and %s", c.Pipeline, source, describe(c)), nil
		}
		if claims == nil {
			return fmt.Sprintf("it holds the source %q, which no present pipeline sends there", source), nil
		}
		strangers -= held.Sources[source]
	}
	if strangers > 0 {
		return fmt.Sprintf("%d of its documents are another program's", strangers), nil
	}
	return "", nil
}

// claimsOf gathers the writers' claims, and adds each one's group to the name of its pipeline.
func claimsOf(writers []writer, claims func(writer) []pipeline.Claim) (all []pipeline.Claim) {
	for _, w := range writers {
		for _, c := range claims(w) {
			c.Pipeline += w.of
			all = append(all, c)
		}
	}
	return all
}

// keeper gives the first claim that has not expired.
func (r *Review) keeper(claims []pipeline.Claim) (_ pipeline.Claim, found bool) {
	for _, c := range claims {
		if !c.Expired(r.now) {
			return c, true
		}
	}
	return pipeline.Claim{}, false
}

func describe(c pipeline.Claim) string {
	if c.Period.IsZero() || c.End.IsZero() {
		return "keeps it for ever"
	}
	return "keeps it until " + c.Period.After(c.End).Format(time.DateOnly)
}

// writer is a group that has a say in an index.
type writer struct {
	*pipeline.Retention
	// of follows the name of one of its pipelines.
	of string
}

// writers gives the present rules of each group that has written under any of these, or says whose are unknown.
func (r *Review) writers(ctx context.Context, written []string) (writers []writer, unknown string, err error) {
	own := state.GroupHash(r.Group)
	groups := []string{own}
	for _, rules := range written {
		users := r.groups.Users(rules)
		if len(users) == 0 { // Only a replay has had them, for any of the groups that use these names.
			if text, err := state.RulesText(ctx, r.Store, rules); text == nil {
				return nil, "an indexer with another state_index has written to it", err
			}
			users = r.groups.Sharing()
		}
		groups = append(groups, users...)
	}
	writers = []writer{{Retention: r.own}}
	for _, group := range slices.Compact(slices.Sorted(slices.Values(groups))) {
		if group == own && !r.HeedsOwnGroup {
			continue
		}
		w, unknown, err := r.present(ctx, group)
		if err != nil || unknown != "" {
			return nil, unknown, err
		}
		writers = append(writers, w)
	}
	return writers, "", nil
}

func (r *Review) present(ctx context.Context, group string) (w writer, unknown string, err error) {
	if w, known := r.loaded[group]; known {
		return w, "", nil
	}
	present, err := state.ReadPresent(ctx, r.Store, group)
	if err != nil || present == nil {
		return w, "another group has written to it, and has not run with a release that knows retention", err
	}
	text, err := state.RulesText(ctx, r.Store, present.Rules)
	if err != nil {
		return w, "", err
	}
	w = writer{of: " of the group " + present.Group}
	if w.Retention, err = pipeline.ReadRetention(text); err != nil {
		return w, fmt.Sprintf("the group %s has written to it, and its rules cannot be read: %v", present.Group, err), nil
	}
	r.loaded[group] = w
	return w, "", nil
}
