package wiring

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/state"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline"
	"github.com/tailrace-logs/tailrace/indexer/internal/retention"
)

const (
	expireEvery    = time.Hour
	giveUpPatience = 15 * time.Second
)

// expiry is one pass over what has a retention.
type expiry struct {
	*Servers
	rules *pipeline.Set
	// dryRun deletes nothing. live says that an indexer makes the pass, and not an operator's command.
	dryRun, live bool
	// say takes a line about each thing that is past its retention.
	say func(string)
}

// Expire deletes what is past its retention, or with dryRun only lists it.
func (s *Servers) Expire(ctx context.Context, out io.Writer, dryRun bool) error {
	lines := 0
	err := expiry{Servers: s, rules: s.Rules, dryRun: dryRun, say: func(line string) {
		lines++
		_, _ = fmt.Fprintln(out, line)
	}}.run(ctx)
	if err == nil && lines == 0 {
		_, err = fmt.Fprintln(out, "Nothing is past its retention.")
	}
	return err
}

func (e expiry) run(ctx context.Context) error {
	return errors.Join(e.expireArchive(ctx), e.expireIndices(ctx))
}

func (e expiry) verb() string {
	if e.dryRun {
		return "Would delete"
	}
	return "Deleted"
}

func (e expiry) expireIndices(ctx context.Context) error {
	if e.Engine == nil {
		return nil
	}
	review := retention.Review{Engine: e.Engine, Store: e.Store, Group: e.Kafka.Group, Rules: e.rules, HeedsOwnGroup: e.live}
	verdicts, err := review.Verdicts(ctx)
	e.giveUp(ctx, verdicts)
	errs := []error{err}
	for _, v := range verdicts {
		if v.KeptBecause != "" {
			e.say(fmt.Sprintf("Keeping the index %v: %s.", v, v.KeptBecause))
			continue
		}
		if !e.dryRun {
			if err := e.Engine.DeleteIndices(ctx, []string{v.Index}); err != nil {
				errs = append(errs, fmt.Errorf("deleting the index %v: %w", v, err))
				if ctx.Err() != nil {
					break
				}
				continue
			}
		}
		e.say(fmt.Sprintf("%s the index %v, with %s.", e.verb(), v, english.Plural(int(v.Documents), "document", "")))
	}
	return errors.Join(errs...)
}

// giveUp turns late events away from the indices that are to be deleted. A failure stops nothing, since
// an engine whose disks are full takes no writes, and then deleting is the very remedy.
func (e expiry) giveUp(ctx context.Context, verdicts []retention.Verdict) {
	var names []string
	for _, v := range verdicts {
		if v.KeptBecause == "" {
			names = append(names, v.Name)
		}
	}
	if e.dryRun || names == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, giveUpPatience)
	defer cancel()
	if err := state.GiveUp(ctx, e.Store, names); err != nil {
		e.Log.Warn("the indexers could not be told which indices are deleted, so late events may create them again until the next pass", zap.Error(err))
	}
}

// expireLive is a live indexer's pass. Each replica makes its own, since deleting twice does no harm.
func (s *Servers) expireLive(ctx context.Context, rules *state.Rules) error {
	return s.liveExpiry(rules.Current()).expireIndices(ctx)
}

func (s *Servers) liveExpiry(rules *pipeline.Set) expiry {
	return expiry{Servers: s, rules: rules, live: true, say: func(line string) { s.Log.Info(line) }}
}

// whileExpiring makes passes beside the indexing, or one after it if that is done only once.
func (s *Servers) whileExpiring(ctx context.Context, rules *state.Rules, once bool, index func(context.Context) error) error {
	if once {
		if err := index(ctx); err != nil {
			return err
		}
		return s.expireLive(ctx, rules)
	}
	expiring, stop := context.WithCancel(ctx)
	var passes sync.WaitGroup
	defer passes.Wait()
	defer stop()
	passes.Go(func() {
		s.keepExpiring(expiring, "indices", func(ctx context.Context) error { return s.expireLive(ctx, rules) })
	})
	return index(ctx)
}

// keepExpiring makes a pass now, and then one each hour until ctx ends.
func (s *Servers) keepExpiring(ctx context.Context, what string, pass func(context.Context) error) {
	failing := promauto.With(s.registry).NewGauge(prometheus.GaugeOpts{
		Name: "tailrace_indexer_expiry_failing", Help: "1 if the last pass could not delete what is past its retention.",
		ConstLabels: prometheus.Labels{"of": what},
	})
	for {
		err := pass(ctx)
		failing.Set(0)
		if err != nil && ctx.Err() == nil {
			failing.Set(1)
			s.Log.Warn("what is past its retention was not deleted; the next try is in an hour", zap.Error(err))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(expireEvery):
		}
	}
}

// Revisit has the rules leave out the events whose index has expired, for a command that goes over records which were indexed before.
func (s *Servers) Revisit() {
	if s.admission != nil {
		s.admission.Revisits = true
	}
}
