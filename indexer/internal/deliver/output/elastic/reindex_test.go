package elastic

import (
	"context"
	"errors"
	"testing"

	"github.com/tailrace-logs/tailrace/indexer/internal/deliver/output"
	"github.com/tailrace-logs/tailrace/testdoubles/fakeengine"
)

func TestACopyThatIsCalledOffAfterARefusalSaysSo(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancel(r.ctx())
	defer cancel()
	tries := 0
	r.engine.OnItem(func(fakeengine.Item) *fakeengine.Failure {
		tries++
		switch tries {
		case 2:
			return &fakeengine.Failure{Status: 400, Type: "document_parsing_exception", Reason: "no fit"}
		case 3:
			cancel()
		}
		return fakeengine.Rejected
	})
	err := r.Mirror(ctx, "app-1", []output.Document{{ID: "waits", Source: []byte("{}")}, {ID: "misfit", Source: []byte("{}")}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
