package pods

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

const added = `{"type":"ADDED","object":{"metadata":{"name":"a","resourceVersion":"7","labels":{"app":"a"},"ownerReferences":[{"kind":"Job","name":"a-29990000","controller":true}]},` +
	`"spec":{"containers":[{"name":"app","image":"a:1"}]},"status":{"containerStatuses":[{"containerID":"cri-o://1"}]}}}` + "\n"

func TestHowAWatchEnds(t *testing.T) {
	for name, c := range map[string]struct {
		rest io.Reader
		want error
	}{
		"between events":  {strings.NewReader(""), errEnded},
		"within an event": {strings.NewReader(added[:40]), errEnded},
		"by a reset":      {iotest.ErrReader(errors.New("reset")), errEnded},
		"with no JSON":    {strings.NewReader("<html>\n"), errUnreadable},
		"with no pod":     {strings.NewReader(`{"type":"ADDED","object":{"metadata":7}}`), errUnreadable},
		"without end":     {strings.NewReader(`{"type":"` + strings.Repeat("x", 2*maxObject)), errUnreadable},
	} {
		r := newReply(io.NopCloser(io.MultiReader(strings.NewReader(added), c.rest)))
		if kind, o, err := r.next(); err != nil || kind != "ADDED" || o.Metadata.ResourceVersion != "7" {
			t.Fatalf("%s: got %s, %+v, %v", name, kind, o, err)
		}
		if _, _, err := r.next(); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzWatch(f *testing.F) {
	f.Add(added + `{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"9"}}}{"type":"ERROR","object":{"code":410}}`)
	f.Fuzz(func(t *testing.T, body string) {
		r := newReply(io.NopCloser(strings.NewReader(body)))
		for {
			_, o, err := r.next()
			if err != nil {
				return
			}
			if size := newPod(o, []string{"*"}).metadataFor("app").SizeVT(); size > maxBytes+maxImage+4*maxName {
				t.Fatalf("the metadata takes %d bytes", size)
			}
		}
	})
}
