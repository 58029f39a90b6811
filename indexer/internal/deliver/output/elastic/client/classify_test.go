package client

import "testing"

func TestItemsAreJudgedByTypeAndScope(t *testing.T) {
	for _, c := range []struct {
		status       int
		kind, reason string
		want         Class
	}{
		{400, "document_parsing_exception", "failed to parse field [v]. Preview of field's value: 'index [a] blocked by: [FORBIDDEN/12/]'", Misfit},
		{503, "process_cluster_event_timeout_exception", "failed to process cluster event (put-mapping [a/b]) within 30s", Busy},
		{400, "illegal_argument_exception", "Limit of total fields [1000] has been exceeded", Misfit},
		{400, "illegal_argument_exception", "mapper [Validation Failed: this action would add [1]] cannot be changed", Misfit},
		{400, "index_closed_exception", "closed", Refused},
		{400, "validation_exception", "Validation Failed: 1: this action would add [2] shards, but this cluster currently has [1000]/[1000] maximum normal shards open;", Blocked},
		{400, "illegal_argument_exception", "Validation Failed: 1: this action would add [2] total shards, but this cluster currently has [1000]/[1000] maximum shards open;", Blocked},
		{400, "illegal_argument_exception", "pipeline with id [theirs] does not exist", Blocked},
		{403, "cluster_block_exception", "index [a] blocked by: [FORBIDDEN/8/index write (api), FORBIDDEN/5/index read-only (api)];", Refused},
		{403, "cluster_block_exception", "blocked by: [FORBIDDEN/6/cluster read-only (api)];", Blocked},
		{403, "cluster_block_exception", "index [a] blocked by: [FORBIDDEN/8/index write (api), TOO_MANY_REQUESTS/12/disk usage exceeded flood-stage watermark];", Blocked},
		{403, "security_exception", "action [indices:data/write/bulk[s]] is unauthorized for user [me]", Blocked},
		{429, "cluster_block_exception", "index [a] blocked by: [TOO_MANY_REQUESTS/12/disk usage exceeded flood-stage watermark, index has read-only-allow-delete block];", Blocked},
		{429, "circuit_breaking_exception", "[parent] Data too large", Busy},
		{500, "exception_of_tomorrow", "", Blocked},
		{503, "cluster_block_exception", "blocked by: [SERVICE_UNAVAILABLE/2/no master];", Unreachable},
	} {
		if f := ClassifyItem(c.status, &ErrorCause{Type: c.kind, Reason: c.reason}, false); f.Class != c.want {
			t.Errorf("%d %s %q is %v, not %v", c.status, c.kind, c.reason, f.Class, c.want)
		}
	}
}
