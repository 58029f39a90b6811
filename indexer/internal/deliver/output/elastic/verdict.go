package elastic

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
)

// verdict is what to do about an answer that is no success.
type verdict uint8

const (
	blocked     verdict = iota // wait, and alert
	busy                       // slow down
	tooLarge                   // halve the request
	missing                    // create the index
	unreachable                // try the next URL
	cut                        // as unreachable, and halve the request, which may be the cause
	late                       // as unreachable, and slow down
	misfit                     // store the event as raw text
	refused                    // dead-letter the event
)

func (v verdict) String() string {
	return [...]string{"blocked", "busy", "too_large", "missing", "unreachable", "cut", "late", "misfit", "refused"}[v]
}

// fault is an answer that is no success, or the lack of an answer.
type fault struct {
	verdict verdict
	// kind is the engine's error type, if it gave one.
	kind string
	// subject is what is not available. Empty means the cluster itself.
	subject       string
	cause, remedy string
	// patience is how many tries may fail so before it is worth an alert.
	patience int
	// shut marks the refusal of an index that is closed or blocked, which seals.judge may turn into a wait.
	shut bool
}

// brief is the patience for faults that a healthy cluster shows now and then.
const brief = 4

// interrupted is for operations whose request another writer's context ended.
var interrupted = &fault{cause: "the request was called off", patience: 2 * brief}

func (f *fault) Error() string {
	if f.remedy == "" {
		return f.cause
	}
	return f.cause + "; " + f.remedy
}

func (f *fault) final() bool { return f.verdict == misfit || f.verdict == refused }

func (f *fault) ofNode() bool {
	return f.verdict == unreachable || f.verdict == cut || f.verdict == late
}

func (f *fault) is(kind string) bool { return f != nil && f.kind == kind }

// about names the subject of a fault that has none more exact.
func (f *fault) about(subject string) *fault {
	if f == nil || f.subject != "" || f.ofNode() {
		return f
	}
	named := *f
	named.subject = subject
	return &named
}

// waitedOut gives the fault for operations that cannot be to blame for it.
func (f *fault) waitedOut() *fault {
	if !f.final() {
		return f
	}
	waited := *f
	waited.verdict = blocked
	return &waited
}

// engineError is the error object of a reply, an item or a document.
type engineError struct {
	Type     string       `json:"type"`
	Reason   string       `json:"reason"`
	CausedBy *engineError `json:"caused_by"`
}

func (e *engineError) String() string {
	text := fmt.Sprintf("%s: %.400s", e.Type, strings.TrimSuffix(e.Reason, ";"))
	if e.CausedBy != nil && !strings.Contains(e.Reason, e.CausedBy.Reason) {
		text += fmt.Sprintf(" (%.200s)", e.CausedBy.Reason)
	}
	return text
}

// meanings is searched in order. Reasons can quote a document, so each pattern
// is anchored or belongs to a type whose reasons never do.
var meanings = []struct {
	kind    string
	reason  *regexp.Regexp
	meaning fault
}{
	{"cluster_block_exception", regexp.MustCompile(`/12/`), fault{subject: "Disk space",
		remedy: "free disk space or add nodes; the block lifts by itself"}},
	{"cluster_block_exception", regexp.MustCompile(`SERVICE_UNAVAILABLE/`), fault{verdict: unreachable,
		remedy: "check that the cluster has a master"}},
	{"cluster_block_exception", regexp.MustCompile(`^index \[[^ ]+\] blocked by: \[(FORBIDDEN/[4589]/[^,]*(, )?)+\];$`), fault{verdict: refused, shut: true,
		remedy: "lift the index's block"}},
	{"cluster_block_exception", nil, fault{subject: "Writing", remedy: "lift the block"}},
	{"master_not_discovered_exception", nil, fault{verdict: unreachable, remedy: "check that the cluster has a master"}},
	{"index_closed_exception", nil, fault{verdict: refused, shut: true, remedy: "open the index"}},
	{"invalid_index_name_exception", nil, fault{verdict: refused}},
	{"index_not_found_exception", nil, fault{verdict: missing, patience: brief}},
	{"security_exception", nil, fault{subject: "Permission", remedy: "give the user the privileges that docs/security.md lists"}},
	{"validation_exception", shardLimit, newIndexRefused},
	{"illegal_argument_exception", shardLimit, newIndexRefused},
	{"validation_exception", unbalanced, zonesUnmet},
	{"invalid_index_template_exception", unbalanced, zonesUnmet},
	{"invalid_index_template_exception", regexp.MustCompile(`unknown setting`), badSetting},
	{"illegal_argument_exception", regexp.MustCompile(`^composable template \[.* would cause data streams`), fault{
		remedy: "give the data streams' own template a higher priority, or begin the index name with other text"}},
	{"illegal_argument_exception", regexp.MustCompile(`^only write ops with an op_type of create|^cannot create index with name .* data stream`), dataStream},
	{"illegal_argument_exception", regexp.MustCompile(`^no write index is defined for alias`), fault{
		remedy: "point the alias at one index, or mark one with is_write_index"}},
	{"illegal_argument_exception", regexp.MustCompile(`^pipeline with id \[`), fault{
		remedy: "create that ingest pipeline, or remove it from the index's settings"}},
	{"illegal_argument_exception", regexp.MustCompile(`^index template \[.* that have the same priority`), fault{
		remedy: "give your template another priority, lower than ours"}},
	{"illegal_argument_exception", regexp.MustCompile(`^(unknown setting|Failed to parse value .* for setting)`), badSetting},
	{"error", nil, fault{verdict: unreachable, remedy: checkAddress}}, // a bare text, as for an unknown path
	{"routing_missing_exception", nil, fault{remedy: "remove the required routing from the index's mappings"}},
	{"unavailable_shards_exception", nil, shardsAway},
	{"no_shard_available_action_exception", nil, shardsAway},
	{"search_phase_execution_exception", nil, shardsAway},
}

var (
	shardLimit      = regexp.MustCompile(`^Validation Failed: .*this action would add \[\d+\]`)
	newIndexRefused = fault{subject: "A new index", remedy: "delete old indices, add nodes or raise cluster.max_shards_per_node"}
	dataStream      = fault{remedy: "a data stream takes no writes by id, so give the pipeline another index name"}
	badSetting      = fault{remedy: "correct that setting in the config or in " + customComponent}
	// A write cannot create its index in a cluster that balances zones, but createIndex can.
	zonesUnmet = fault{verdict: missing, patience: brief, remedy: "remove elasticsearch.replicas, or set it to one less than a multiple of that number of zones"}
	shardsAway = fault{remedy: "see GET _cluster/allocation/explain", patience: 1}
	overloaded = fault{verdict: busy, subject: "Capacity", patience: brief, remedy: "the indexer has slowed down; add nodes if this lasts"}
)

// classify goes by the error's type and scope, and by the status only where those are new to it.
func classify(status int, e *engineError) *fault {
	var f fault
	switch status {
	case http.StatusTooManyRequests:
		f = overloaded
	case http.StatusBadRequest:
		f.verdict = misfit
	}
	for _, m := range meanings {
		if m.kind == e.Type && (m.reason == nil || m.reason.MatchString(e.Reason)) {
			f = m.meaning
			break
		}
	}
	f.kind, f.cause = e.Type, e.String()
	return &f
}

// classifyItem gives nil for an operation that needs nothing more.
func classifyItem(status int, e *engineError, isDelete bool) *fault {
	switch {
	case status >= 200 && status < 300, status == http.StatusConflict:
		return nil
	case isDelete && status == http.StatusNotFound && (e == nil || e.Type == "index_not_found_exception"):
		return nil
	}
	f := classify(status, cmp.Or(e, &engineError{Type: "status", Reason: fmt.Sprint(status)}))
	if isDelete && f.verdict == misfit {
		f.verdict = refused
	}
	return f
}

// classifyReply judges a whole request by a status that is no success.
func classifyReply(status int, body []byte) *fault {
	var reply struct{ Error json.RawMessage }
	var e engineError
	if json.Unmarshal(body, &reply) == nil && json.Unmarshal(reply.Error, &e) != nil && json.Unmarshal(reply.Error, &e.Reason) == nil {
		e.Type = "error"
	}
	// A body that is not the engine's is not repeated: a proxy's page may quote our headers.
	cause := fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))
	switch {
	case status == http.StatusUnauthorized:
		return &fault{verdict: unreachable, cause: cause + ": the credentials were refused", remedy: "check username and password, or api_key"}
	case status == http.StatusRequestEntityTooLarge:
		return &fault{verdict: tooLarge, subject: "A large enough request", cause: cause, patience: brief,
			remedy: "raise http.max_content_length, or the limit of the proxy in between"}
	case status == http.StatusTooManyRequests && e.Type == "":
		f := overloaded
		f.cause = cause
		return &f
	case e.Type == "":
		return &fault{verdict: unreachable, cause: cause, remedy: checkAddress}
	}
	return classify(status, &e)
}

const checkAddress = "check that the engine runs, and that elasticsearch.urls names its HTTP port with the right scheme"

// classifyBreak judges a request that got no whole answer.
func classifyBreak(err error) *fault {
	f := &fault{verdict: cut, cause: err.Error(), remedy: checkAddress, patience: 1}
	operation, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case untrusted:
		f.verdict, f.patience, f.remedy = unreachable, 0, "set elasticsearch.ca_file or ca_fingerprint to the authority that signed the certificate, and use a name that it lists"
	case operation != nil && operation.Op == "dial":
		f.verdict, f.patience = unreachable, 0
	case errors.Is(err, context.DeadlineExceeded):
		f.verdict, f.patience, f.cause, f.remedy = late, 0, fmt.Sprintf("no answer within %v", deadline), "check the cluster's load"
	}
	return f
}

// unreadable is for a success whose body is not what the engine would send.
func unreadable(why string) *fault {
	return &fault{verdict: unreachable, cause: "the answer is not a search engine's: " + why, remedy: checkAddress, patience: 1}
}
