package elastic

import (
	"fmt"
	"maps"
	"strconv"
	"sync/atomic"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
)

// replicas decides how many copies of each shard to ask for.
//
// An OpenSearch with cluster.routing.allocation.awareness.balance wants the copies of each shard to
// be a multiple of its zones. It looks for that in every template, and in every request that makes an
// index, each by itself. Its refusal names the number of zones, so learning it takes no privilege.
type replicas struct {
	// configured is nil unless the user has set the number.
	configured *int
	// zones is how many the cluster balances, or 0 unless it has said so.
	zones atomic.Int64
}

// learningZones calls try, and once more if the cluster balances another number of zones than try assumed.
func (r *replicas) learningZones(try func() *client.Failure) *client.Failure {
	assumed := r.zones.Load()
	f := try()
	if f == nil {
		return nil
	}
	named := client.UnbalancedZones.FindStringSubmatch(f.Reason)
	if named == nil {
		return f
	}
	zones, _ := strconv.ParseInt(named[1], 10, 32)
	if zones == assumed {
		return f
	}
	r.zones.Store(zones)
	return try()
}

// settings asks by default for a second copy, or one in each balanced zone, as far as there are nodes.
func (r *replicas) settings() object {
	if r.configured == nil {
		return object{"index.auto_expand_replicas": fmt.Sprintf("0-%d", max(1, r.zones.Load()-1))}
	}
	return object{"index.number_of_replicas": *r.configured}
}

func (r *replicas) balancesZones() bool { return r.zones.Load() > 1 }

// addIfBalanced adds the replicas to settings where the cluster insists on that. Elsewhere they
// are left to the lowest template, so that the user's component can override them.
func (r *replicas) addIfBalanced(settings object) object {
	if r.balancesZones() {
		maps.Copy(settings, r.settings())
	}
	return settings
}
