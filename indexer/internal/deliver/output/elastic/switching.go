package elastic

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
)

// switchingPrefix begins an alias that an index has for as long as a promote blocks its writes.
// It lies on the index itself, where writers and promotes with another state index see it too.
const switchingPrefix = "switching-"

func switchingAlias(e output.Exchange) string { return switchingPrefix + e.Kept }

func (in *index) writesBlocked() bool { return in.Settings.Index.Blocks["write"] == "true" }

// switchedBy gives a promote's alias other than ours, or "".
func (in *index) switchedBy(ours string) string {
	for name := range in.Aliases {
		if strings.HasPrefix(name, switchingPrefix+"kept-") && name != ours {
			return name
		}
	}
	return ""
}

func errSwitching(index, alias string) *fault {
	return &fault{
		cause:  fmt.Sprintf("a promote is in the middle of switching %s, as its alias %s shows", index, alias),
		remedy: "let it end, or run its command again if it has died",
	}
}

// markSwitching looks for another promote's alias after it has added its own, so that two never both go on.
func (o *Engine) markSwitching(ctx context.Context, old *index, e output.Exchange) *fault {
	if f := o.updateAliases(ctx, object{"add": object{"index": old.name, "alias": switchingAlias(e)}}); f != nil {
		return f
	}
	marked, f := o.readIndex(ctx, old.name)
	if f != nil {
		return f
	}
	if theirs := marked.switchedBy(switchingAlias(e)); theirs != "" {
		return errSwitching(old.name, theirs)
	}
	return nil
}

// awaitSwitches makes the writes wait that a promote's block has refused, also those for a past period.
func (o *Engine) awaitSwitches(ctx context.Context, batch *output.Batch, failures []failure) {
	switches := map[string]*fault{}
	for i, failed := range failures {
		if failed.verdict != refused || !failed.is("cluster_block_exception") {
			continue
		}
		name := batch.Ops[failed.first].Index
		if _, seen := switches[name]; !seen {
			switches[name] = o.switchOf(ctx, name)
		}
		failures[i].fault = cmp.Or(switches[name], failed.fault)
	}
}

// switchOf gives the fault to wait out, or nil if no promote is switching the index.
func (o *Engine) switchOf(ctx context.Context, name string) *fault {
	in, f := o.readIndex(ctx, name)
	switch {
	case f != nil && !f.final():
		return f
	case f != nil || in.switchedBy("") == "":
		return nil
	}
	f = errSwitching(in.name, in.switchedBy(""))
	f.patience = 2 * brief
	return f.about("Index " + name)
}
