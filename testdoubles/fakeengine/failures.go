package fakeengine

import (
	"fmt"
	"net/http"
)

// Failure is an error as the engine words it.
type Failure struct {
	Status int    `json:"-"`
	Type   string `json:"type"`
	Reason string `json:"reason"`
}

// Failures for hooks to inject.
var (
	Rejected      = &Failure{429, "es_rejected_execution_exception", "rejected execution of coordinating operation"}
	ShardInactive = &Failure{503, "unavailable_shards_exception", "primary shard is not active Timeout: [1s]"}
)

// Send answers a whole request with the failure.
func (f *Failure) Send(w http.ResponseWriter) {
	send(w, f.Status, object{"error": f, "status": f.Status})
}

func failf(status int, kind, format string, args ...any) *Failure {
	return &Failure{status, kind, fmt.Sprintf(format, args...)}
}

func illegal(format string, args ...any) *Failure {
	return failf(400, "illegal_argument_exception", format, args...)
}

func noSuchIndex(name string) *Failure {
	return failf(404, "index_not_found_exception", "no such index [%s]", name)
}

func blockedBy(status int, name, block string) *Failure {
	return failf(status, "cluster_block_exception", "index [%s] blocked by: [%s];", name, block)
}

var indexClosed = &Failure{400, "index_closed_exception", "closed"}
