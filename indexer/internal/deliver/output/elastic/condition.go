package elastic

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
	"github.com/tailrace-logs/tailrace/indexer/internal/health"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// conditionTimeout is how long each node has to list the indices.
const conditionTimeout = 10 * time.Second

// Condition says whether the engine answers, and whether the current indices and the state index take writes.
// It finds that out even while nothing is written, and reports no outage.
func (x *Indices) Condition(ctx context.Context, schema *route.Schema) health.Engine {
	var indices map[string]*index
	var f *client.Failure
	for range x.client.Nodes() {
		indices, f = x.listSoon(ctx, append(output.Patterns(schema.Prefixes), x.config.StateIndex))
		if f == nil || !f.OfNode() {
			break
		}
	}
	if f != nil {
		condition, _ := ConditionIn(fmt.Errorf("%s: %w", x.client.Name, f))
		return condition
	}
	for _, name := range slices.Sorted(maps.Keys(indices)) {
		switch in := indices[name]; {
		case !in.refusesWrites() || name != x.config.StateIndex && !schema.Current(name, time.Now()):
		case in.Settings.Index.Closed == "true":
			return health.Engine{State: health.Closed, Problem: "the index " + name + " is closed; open it"}
		case in.Settings.Index.Blocks["read_only_allow_delete"] == "true":
			return health.Engine{State: health.Blocked, Problem: "the index " + name + " is blocked, as it is when a disk is full; free disk space or add nodes"}
		default:
			return health.Engine{State: health.Blocked, Problem: "the index " + name + " has a block on writes; lift it"}
		}
	}
	return health.Engine{State: health.OK}
}

func (x *Indices) listSoon(ctx context.Context, patterns []string) (map[string]*index, *client.Failure) {
	ctx, cancel := context.WithTimeout(ctx, conditionTimeout)
	defer cancel()
	indices, f := x.list(ctx, patterns)
	if f != nil && ctx.Err() != nil {
		f = &client.Failure{Class: client.TimedOut, Reason: fmt.Sprintf("no answer within %v", conditionTimeout), Remedy: "check the network and the cluster's load"}
	}
	return indices, f
}

// ConditionIn gives what an outage says of the engine, if it is the engine's.
func ConditionIn(outage error) (condition health.Engine, isEngines bool) {
	f, isEngines := errors.AsType[*client.Failure](outage)
	if !isEngines {
		return condition, false
	}
	condition = health.Engine{State: health.Refusing, Problem: outage.Error()}
	switch {
	case f.HasType("index_closed_exception"):
		condition.State = health.Closed
	case f.OfNode() && !strings.HasPrefix(f.Reason, "HTTP 40"): // A node that refuses the login is skipped as one that is away.
		condition.State = health.Unreachable
	case f.HasType("cluster_block_exception"):
		condition.State = health.Blocked
	}
	return condition, true
}
