package bulk

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/go-faster/jx"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output/elastic/client"
)

// resultFields is all that we ask of a bulk answer. The status keeps every item in its place.
var resultFields = []string{"errors", "items.*.status", "items.*._seq_no", "items.*.error"}

// result is the engine's answer to one operation.
type result struct {
	status int
	// first marks a shard's first write, which has sequence number 0.
	first bool
	err   *client.ErrorCause
}

// plainSuccess recognises the usual answer without parsing it: no error, every item, and no first write.
// Each item has two closing braces, and the answer one more. `o":0` is the end of `"_seq_no":0`.
func plainSuccess(text []byte, ops int) bool {
	return bytes.HasPrefix(text, []byte(`{"errors":false,`)) && bytes.HasSuffix(text, []byte("]}")) &&
		bytes.Count(text, []byte("}")) == 2*ops+1 && !bytes.Contains(text, []byte(`o":0`))
}

// read fills the response from the body of a successful request.
func (a *response) read(text []byte, r *request) *client.Failure {
	if plainSuccess(text, r.ops) {
		return nil
	}
	results, err := parseResults(text, r.ops)
	if err != nil {
		return client.Unreadable(err.Error())
	} else if len(results) != r.ops {
		return client.Unreadable(fmt.Sprintf("%d results for %d operations", len(results), r.ops))
	}
	a.outcomes = map[*job]*outcome{}
	for _, p := range r.pieces {
		for i := p.first; i < p.end; i, results = i+1, results[1:] {
			if results[0].status == http.StatusConflict {
				p.job.batch.Ops[i].Superseded = true
			}
			if f := client.ClassifyItem(results[0].status, results[0].err, p.job.batch.Ops[i].Delete); f != nil || results[0].first {
				a.note(p.job, i, f)
			}
		}
	}
	return nil
}

// note records an operation's failure. If f is nil, it records the first write to a shard.
func (a *response) note(j *job, op int, f *client.Failure) {
	if a.outcomes[j] == nil {
		a.outcomes[j] = &outcome{}
	}
	o, index := a.outcomes[j], j.batch.Ops[op].Index
	if f != nil {
		o.failures = append(o.failures, failedSpan{span{op, op + 1}, f.About("Index " + index)})
		a.busy = a.busy || f.Class == client.Busy
	} else {
		o.firstWrites = append(o.firstWrites, index)
	}
}

// parseResults does without reflection, since one conflict among thousands of successes leads here.
func parseResults(text []byte, expected int) ([]result, error) {
	results := make([]result, 0, expected)
	err := jx.DecodeBytes(text).ObjBytes(func(d *jx.Decoder, key []byte) error {
		if string(key) != "items" {
			return d.Skip()
		}
		return d.Arr(func(d *jx.Decoder) error {
			results = append(results, result{})
			// An item has one member, named after its action.
			return d.ObjBytes(func(d *jx.Decoder, _ []byte) error { return d.ObjBytes(results[len(results)-1].decodeField) })
		})
	})
	return results, err
}

func (r *result) decodeField(d *jx.Decoder, key []byte) (err error) {
	switch string(key) {
	case "status":
		r.status, err = d.Int()
		return err
	case "_seq_no":
		number, err := d.Int64()
		r.first = number == 0
		return err
	case "error":
		raw, err := d.Raw()
		if err != nil {
			return err
		}
		return json.Unmarshal(raw, &r.err)
	}
	return d.Skip()
}
