package elastic

import (
	"fmt"
	"maps"
	"regexp"
	"strconv"
)

// An OpenSearch with cluster.routing.allocation.awareness.balance wants the copies of each shard to
// be a multiple of its zones. It looks for that in every template, and in every request that makes an
// index, each by itself. Its refusal names the number of zones, so learning it takes no privilege.
var unbalanced = regexp.MustCompile(`Validation Failed: .*multiple of total awareness attributes \[(\d+)\]`)

// fittingZones calls try, and once more if the cluster balances another number of zones than try assumed.
func (o *Engine) fittingZones(try func() *fault) *fault {
	assumed := o.zones.Load()
	f := try()
	if f == nil {
		return nil
	}
	named := unbalanced.FindStringSubmatch(f.cause)
	if named == nil {
		return f
	}
	zones, _ := strconv.ParseInt(named[1], 10, 32)
	if zones == assumed {
		return f
	}
	o.zones.Store(zones)
	return try()
}

// replicaSettings asks by default for a second copy, or one in each balanced zone, as far as there are nodes.
func (o *Engine) replicaSettings() object {
	if o.config.Replicas == nil {
		return object{"index.auto_expand_replicas": fmt.Sprintf("0-%d", max(1, o.zones.Load()-1))}
	}
	return object{"index.number_of_replicas": *o.config.Replicas}
}

func (o *Engine) balancesZones() bool { return o.zones.Load() > 1 }

// balanced adds the replicas to settings where the cluster insists on that. Elsewhere they
// are left to the lowest template, so that the user's component can override them.
func (o *Engine) balanced(settings object) object {
	if o.balancesZones() {
		maps.Copy(settings, o.replicaSettings())
	}
	return settings
}
