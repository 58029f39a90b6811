package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"

	"github.com/tailrace-logs/tailrace/internal/credential"
)

// CustomComponent is the component template that holds the user's own settings and mappings.
const CustomComponent = "tailrace@custom"

// Remedies that more than one failure has.
const (
	DataStreamRemedy = "a data stream takes no writes by id, so give the pipeline another index name"
	ShardsRemedy     = "see GET _cluster/allocation/explain"
	checkAddress     = "check that the engine runs, and that elasticsearch.urls names its HTTP port with the right scheme"
)

// ErrorCause is the error object of a reply, an item or a document.
type ErrorCause struct {
	Type     string      `json:"type"`
	Reason   string      `json:"reason"`
	CausedBy *ErrorCause `json:"caused_by"`
}

func (e *ErrorCause) String() string {
	text := fmt.Sprintf("%s: %.400s", e.Type, strings.TrimSuffix(e.Reason, ";"))
	if e.CausedBy != nil && !strings.Contains(e.Reason, e.CausedBy.Reason) {
		text += fmt.Sprintf(" (%.200s)", e.CausedBy.Reason)
	}
	return text
}

// knownErrors is searched in order. Reasons can quote a document, so each pattern
// is anchored or belongs to a type whose reasons never do.
var knownErrors = []struct {
	kind    string
	reason  *regexp.Regexp
	meaning Failure
}{
	{"cluster_block_exception", regexp.MustCompile(`/12/`), Failure{Subject: "Disk space",
		Remedy: "free disk space or add nodes; the block lifts by itself"}},
	{"cluster_block_exception", regexp.MustCompile(`SERVICE_UNAVAILABLE/`), Failure{Class: Unreachable,
		Remedy: "check that the cluster has a master"}},
	{"cluster_block_exception", regexp.MustCompile(`^index \[[^ ]+\] blocked by: \[(FORBIDDEN/[4589]/[^,]*(, )?)+\];$`), Failure{Class: Refused, IndexBlocked: true,
		Remedy: "lift the index's block"}},
	{"cluster_block_exception", nil, Failure{Subject: "Writing", Remedy: "lift the block"}},
	{"master_not_discovered_exception", nil, Failure{Class: Unreachable, Remedy: "check that the cluster has a master"}},
	{"process_cluster_event_timeout_exception", nil, overloaded},
	{"index_closed_exception", nil, Failure{Class: Refused, IndexBlocked: true, Remedy: "open the index"}},
	{"invalid_index_name_exception", nil, Failure{Class: Refused}},
	{"index_not_found_exception", nil, Failure{Class: IndexMissing, Grace: ShortGrace}},
	{"security_exception", nil, Failure{Subject: "Permission", Remedy: "give the user the privileges that docs/security.md lists"}},
	{"illegal_argument_exception", regexp.MustCompile(`^Settings? \[[\w., ]+\] (is|are) not available when running in serverless mode`), elasticServerless},
	{"api_not_available_exception", nil, elasticServerless},
	{"validation_exception", shardLimit, newIndexRefused},
	{"illegal_argument_exception", shardLimit, newIndexRefused},
	{"validation_exception", UnbalancedZones, zonesUnmet},
	{"invalid_index_template_exception", UnbalancedZones, zonesUnmet},
	{"invalid_index_template_exception", regexp.MustCompile(`unknown setting`), badSetting},
	{"illegal_argument_exception", regexp.MustCompile(`^composable template \[.* would cause data streams`), Failure{
		Remedy: "give the data streams' own template a higher priority, or begin the index name with other text"}},
	{"illegal_argument_exception", regexp.MustCompile(`^only write ops with an op_type of create|^cannot create index with name .* data stream`), dataStream},
	{"illegal_argument_exception", regexp.MustCompile(`^no write index is defined for alias`), Failure{
		Remedy: "point the alias at one index, or mark one with is_write_index"}},
	{"illegal_argument_exception", regexp.MustCompile(`^pipeline with id \[`), Failure{
		Remedy: "create that ingest pipeline, or remove it from the index's settings"}},
	{"illegal_argument_exception", regexp.MustCompile(`^index template \[.* that have the same priority`), Failure{
		Remedy: "give your template another priority, lower than ours"}},
	{"illegal_argument_exception", regexp.MustCompile(`^(unknown setting|Failed to parse value .* for setting)`), badSetting},
	{"error", nil, Failure{Class: Unreachable, Remedy: checkAddress}}, // a bare text, as for an unknown path
	{"routing_missing_exception", nil, Failure{Remedy: "remove the required routing from the index's mappings"}},
	{"unavailable_shards_exception", nil, shardsUnavailable},
	{"no_shard_available_action_exception", nil, shardsUnavailable},
	{"search_phase_execution_exception", nil, shardsUnavailable},
}

var (
	shardLimit        = regexp.MustCompile(`^Validation Failed: .*this action would add \[\d+\]`)
	newIndexRefused   = Failure{Subject: "A new index", Remedy: "delete old indices, add nodes or raise cluster.max_shards_per_node"}
	elasticServerless = Failure{Remedy: "Elastic Cloud Serverless is not supported; use a hosted deployment"}
	dataStream        = Failure{Remedy: DataStreamRemedy}
	badSetting        = Failure{Remedy: "correct that setting in the config or in " + CustomComponent}
	// A write cannot create its index in a cluster that balances zones, but an explicit request can.
	zonesUnmet        = Failure{Class: IndexMissing, Grace: ShortGrace, Remedy: "remove elasticsearch.replicas, or set it to one less than a multiple of that number of zones"}
	shardsUnavailable = Failure{Remedy: ShardsRemedy, Grace: 1}
	overloaded        = Failure{Class: Busy, Subject: "Capacity", Grace: ShortGrace, Remedy: "the indexer has slowed down; add nodes if this lasts"}
)

// Classify decides what to do about an error. It goes by the type and reason, and by the status only where those are unknown.
func Classify(status int, e *ErrorCause) *Failure {
	var f Failure
	switch status {
	case http.StatusTooManyRequests:
		f = overloaded
	case http.StatusBadRequest:
		f.Class = Misfit
	}
	for _, m := range knownErrors {
		if m.kind == e.Type && (m.reason == nil || m.reason.MatchString(e.Reason)) {
			f = m.meaning
			break
		}
	}
	f.Type = e.Type
	f.Reason = e.String()
	return &f
}

// ClassifyItem judges one item of a bulk response. It gives nil for an operation that needs nothing more.
func ClassifyItem(status int, e *ErrorCause, isDelete bool) *Failure {
	switch {
	case status >= 200 && status < 300, status == http.StatusConflict:
		return nil
	case isDelete && status == http.StatusNotFound && (e == nil || e.Type == "index_not_found_exception"):
		return nil
	}
	f := Classify(status, cmp.Or(e, &ErrorCause{Type: "status", Reason: fmt.Sprint(status)}))
	if isDelete && f.Class == Misfit {
		f.Class = Refused
	}
	return f
}

// classifyResponse judges a whole request by a status that is no success.
func classifyResponse(status int, body []byte) *Failure {
	var reply struct{ Error json.RawMessage }
	var e ErrorCause
	if json.Unmarshal(body, &reply) == nil && json.Unmarshal(reply.Error, &e) != nil && json.Unmarshal(reply.Error, &e.Reason) == nil {
		e.Type = "error"
	}
	// A body that is not the engine's is not repeated: a proxy's page may quote our headers.
	cause := fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))
	words, _ := gatewayMessage(body)
	switch {
	case status == http.StatusForbidden && strings.HasPrefix(words, "User: anonymous is not authorized"):
		return &Failure{Class: Unreachable, Reason: cause + ": AWS wants signed requests", Remedy: "set elasticsearch.aws: true"}
	case status == http.StatusUnauthorized:
		return &Failure{Class: Unreachable, Reason: cause + ": the credentials were refused", Remedy: "check username and password, or api_key"}
	case status == http.StatusRequestEntityTooLarge:
		return &Failure{Class: TooLarge, Subject: "A large enough request", Reason: cause, Grace: ShortGrace,
			Remedy: "raise http.max_content_length, or the limit of the proxy in between"}
	case status == http.StatusTooManyRequests && e.Type == "":
		f := overloaded
		f.Reason = cause
		return &f
	case e.Type == "":
		return &Failure{Class: Unreachable, Reason: cause, Remedy: checkAddress}
	}
	return Classify(status, &e)
}

// classifyTransport judges a request that got no whole answer.
func classifyTransport(err error) *Failure {
	operation, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, noCredentials := errors.AsType[*credential.Error](err)
	refusal, _ := errors.AsType[*Failure](err)
	switch {
	case refusal != nil:
		return refusal
	case noCredentials:
		return &Failure{Subject: "Authentication", Reason: err.Error()}
	case untrusted:
		return &Failure{Class: Unreachable, Reason: err.Error(),
			Remedy: "set elasticsearch.ca_file or ca_fingerprint to the authority that signed the certificate, and use a name that it lists"}
	case operation != nil && operation.Op == "dial":
		return &Failure{Class: Unreachable, Reason: err.Error(), Remedy: checkAddress}
	case errors.Is(err, context.DeadlineExceeded):
		return &Failure{Class: TimedOut, Reason: fmt.Sprintf("no answer within %v", RequestTimeout), Remedy: "check the cluster's load"}
	}
	return &Failure{Class: Disconnected, Reason: err.Error(), Remedy: checkAddress, Grace: 1}
}

// Unreadable gives the failure for a success whose body is not what the engine would send.
func Unreadable(why string) *Failure {
	return &Failure{Class: Unreachable, Reason: "the answer is not a search engine's: " + why, Remedy: checkAddress, Grace: 1}
}

// UnbalancedZones matches the refusal of an OpenSearch that balances zones. Its group is their number.
var UnbalancedZones = regexp.MustCompile(`Validation Failed: .*multiple of total awareness attributes \[(\d+)\]`)
