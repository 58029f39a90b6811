// Package elastic writes documents and state to Elasticsearch or OpenSearch.
package elastic

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/tailrace-logs/tailrace/indexer/internal/output"
	"github.com/tailrace-logs/tailrace/internal/outage"
)

// Output implements output.Output.
type Output struct{ output.Output }

// New does not connect yet.
func New(Config, *zap.Logger, *outage.Tracker, prometheus.Registerer) (*Output, error) {
	return nil, errors.New("the elasticsearch output is not built yet")
}
