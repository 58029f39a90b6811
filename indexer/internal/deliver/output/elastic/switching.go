package elastic

import (
	"context"
	"fmt"
	"strings"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
)

// switchingPrefix begins an alias that an index has for as long as a promote blocks its writes.
// It lies on the index itself, where writers and promotes with another state index see it too.
const switchingPrefix = "switching-"

func switchingAlias(e output.Exchange) string { return switchingPrefix + e.Kept }

// switchedBy gives a promote's alias other than ours, or "".
func (in *index) switchedBy(ours string) string {
	for name := range in.Aliases {
		if strings.HasPrefix(name, switchingPrefix+"kept-") && name != ours {
			return name
		}
	}
	return ""
}

func errSwitching(index, alias string) *client.Failure {
	return &client.Failure{
		Reason: fmt.Sprintf("a promote is in the middle of switching %s, as its alias %s shows", index, alias),
		Remedy: "let it end, or run its command again if it has died",
	}
}

// markSwitching looks for another promote's alias after it has added its own, so that two never both go on.
func (s *AliasSwapper) markSwitching(ctx context.Context, old *index, e output.Exchange) *client.Failure {
	if f := s.indices.updateAliases(ctx, object{"add": object{"index": old.name, "alias": switchingAlias(e)}}); f != nil {
		return f
	}
	marked, f := s.indices.get(ctx, old.name)
	if f != nil {
		return f
	}
	if theirs := marked.switchedBy(switchingAlias(e)); theirs != "" {
		return errSwitching(old.name, theirs)
	}
	return nil
}

// awaitPromote gives the failure to wait out, or nil if no promote is switching the index.
func (x *Indices) awaitPromote(ctx context.Context, name string) *client.Failure {
	in, f := x.get(ctx, name)
	switch {
	case f != nil && !f.Permanent():
		return f
	case f != nil || in.switchedBy("") == "":
		return nil
	}
	f = errSwitching(in.name, in.switchedBy(""))
	f.Grace = 2 * client.ShortGrace
	return f.About("Index " + name)
}
