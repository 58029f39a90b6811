package elastic

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/indexer/internal/pipeline/route"
	"github.com/tailrace-logs/tailrace/internal/checkup"
)

// Probe asks every node for the templates, which takes the one cluster privilege
// that indexing needs. It then asks one that works what the user may do to the indices, and whether
// it would take our templates and writes. It changes nothing, and leaves the output with only that node.
func (o *Engine) Probe(ctx context.Context, report *checkup.Report, schema *route.Schema) {
	var working *node
	for _, n := range o.cluster.nodes {
		subject := "Connect to Elasticsearch at " + n.address
		f := n.probe(ctx, esapi.IndicesGetIndexTemplateRequest{FilterPath: []string{"*.name"}}, nil)
		switch {
		case f == nil:
			report.Add(subject, nil)
			working = n
		case f.is("security_exception"):
			report.Add(subject, errors.New("the user may not manage templates; give it the cluster privilege manage_index_templates"))
			working = n
		default:
			report.Add(subject, f)
		}
	}
	if working == nil {
		report.Unknown("Privileges on the indices", "mend the connections first")
		return
	}
	working.probePrivileges(ctx, report, append(output.Patterns(schema.Prefixes), o.config.StateIndex))
	o.cluster.keepOnly(working)
	o.rehearseTemplates(ctx, report, schema)
	o.probeIndices(ctx, report, schema)
}

func (n *node) probePrivileges(ctx context.Context, report *checkup.Report, names []string) {
	var reply struct{ Index map[string]map[string]bool }
	wanted := []string{"manage", "read", "write"}
	question := object{"index": []object{{"names": names, "privileges": wanted}}}
	if f := n.probe(ctx, plainRequest{http.MethodPost, "/_security/user/_has_privileges", question}, &reply); f != nil {
		report.Unknown("Privileges on the indices", "only Elasticsearch with security on tells them")
		return
	}
	for _, name := range slices.Sorted(maps.Keys(reply.Index)) {
		var err error
		if lacking := slices.DeleteFunc(slices.Clone(wanted), func(p string) bool { return reply.Index[name][p] }); len(lacking) > 0 {
			err = fmt.Errorf("not allowed; give the user's role %s on %s", strings.Join(lacking, ", "), name)
		}
		report.Add("Manage, read and write "+name, err)
	}
}

func (n *node) probe(ctx context.Context, request esapi.Request, reply any) *fault {
	ctx, cancel := context.WithTimeout(ctx, checkup.Patience)
	defer cancel()
	var answer bytes.Buffer
	if _, f := n.exchange(ctx, request, &answer); f != nil {
		if f.verdict == late {
			f.cause, f.remedy = fmt.Sprintf("no answer within %v", checkup.Patience), checkAddress
		}
		return f
	}
	return decode(answer.Bytes(), reply)
}
