package pipeline

import (
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/glob"
	"github.com/tailrace-logs/tailrace/indexer/internal/period"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/document"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
)

// Retention is what a set of rules says of how long its indices are kept.
type Retention struct{ pipelines []keeper }

// keeper is as much of a pipeline as decides that.
type keeper struct {
	name   string
	match  Match
	router *route.Router
	period period.Period
}

// Claim is one pipeline's say in an index that it may write to.
type Claim struct {
	// Pipeline names it for an operator.
	Pipeline string
	Period   period.Period
	// End is that of the day, month or year in the index's name, or zero if it has none.
	End time.Time
}

// Expired says that the pipeline has no more use for the index.
func (c Claim) Expired(now time.Time) bool { return c.Period.Expired(c.End, now) }

// ReadRetention takes the Text of a Set. It compiles no step, so another group's rules need none of their files.
func ReadRetention(text []byte) (*Retention, error) {
	configs, err := builtins.decode(text)
	if err != nil {
		return nil, err
	}
	r := &Retention{}
	fields := document.NewCatalog()
	anyField := func(name string) (document.Field, error) { return fields.Readable(unabbreviated(name)) }
	for i, c := range append(configs, Config{}) {
		router, err := route.Compile(c.Config, anyField, nil, zap.NewNop())
		if err != nil {
			return nil, err
		}
		name := fmt.Sprint("pipeline ", i+1)
		switch {
		case c.Name != "":
			name = "pipeline " + c.Name
		case i == len(configs):
			name = "the default pipeline"
		}
		r.pipelines = append(r.pipelines, keeper{name, c.Match, router, c.Retention})
	}
	return r, nil
}

// IsSet says whether any pipeline has a retention.
func (r *Retention) IsSet() bool {
	return slices.ContainsFunc(r.pipelines, func(k keeper) bool { return !k.period.IsZero() })
}

// Claims gives those of the pipelines that may write a source's events to an index. The source "" stands for any.
func (r *Retention) Claims(index, source string) (claims []Claim) {
	for _, k := range r.pipelines {
		if source != "" && !glob.Extended.Selects(k.match.Source, source) {
			continue
		}
		for _, end := range k.router.Ends(index, source) {
			claims = append(claims, Claim{k.name, k.period, end})
		}
		if k.match.IsZero() || source != "" && k.match.isBySourceAlone() {
			break // It leaves nothing to those after it.
		}
	}
	return claims
}

// Sharers gives the claims of the pipelines that name an index outright, whether or not they have written to it yet.
func (r *Retention) Sharers(index string) (claims []Claim) {
	for _, k := range r.pipelines {
		for _, end := range k.router.OutrightEnds(index) {
			claims = append(claims, Claim{k.name, k.period, end})
		}
	}
	return claims
}
