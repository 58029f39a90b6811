package pods

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tailrace-logs/tailrace/internal/config"
)

// maxObject bounds the JSON of one pod. By default, etcd stores none over 1.5 MiB.
const maxObject = 8 << 20

// reply is a response's body, which is decoded as it arrives.
type reply struct {
	body    io.ReadCloser
	decoder *jsontext.Decoder
	cancel  func()
	room    int  // how many more bytes the present value may have
	ended   bool // the body has no more, whether or not it is complete
}

func newReply(body io.ReadCloser) *reply {
	r := &reply{body: body, cancel: func() {}}
	r.decoder = jsontext.NewDecoder(r, jsontext.AllowInvalidUTF8(true))
	return r
}

// Read serves the decoder.
func (r *reply) Read(buffer []byte) (int, error) {
	if r.room <= 0 {
		return 0, fmt.Errorf("an object is larger than %v", config.Size(maxObject))
	}
	n, err := r.body.Read(buffer)
	r.room -= n
	r.ended = err != nil
	return n, err
}

// decode reads the next value, or the next element of the list that is being decoded.
func (r *reply) decode(into any, options ...json.Options) error {
	r.room = maxObject
	return json.UnmarshalDecode(r.decoder, into, options...)
}

func (r *reply) close() {
	r.cancel()
	_ = r.body.Close()
}

var (
	errEnded      = errors.New("the watch has ended")
	errUnreadable = errors.New("it sends an event that is unreadable")
)

// next gives a watch's next event. Its kind is ADDED, MODIFIED, DELETED or BOOKMARK. It fails with one of the errors above, or a status.
func (r *reply) next() (kind string, o *object, err error) {
	var event struct {
		Type   string         `json:"type"`
		Object jsontext.Value `json:"object"`
	}
	err = r.decode(&event)
	switch {
	case err != nil && r.ended:
		return "", nil, errEnded
	case event.Type == "ERROR":
		refusal := &status{}
		_ = json.Unmarshal(event.Object, refusal) // It is a refusal whatever it says.
		return "", nil, refusal
	case err == nil:
		o = new(object)
		err = json.Unmarshal(event.Object, o, jsontext.AllowInvalidUTF8(true))
	}
	if err != nil {
		return "", nil, fmt.Errorf("%w: %w", errUnreadable, err)
	}
	return event.Type, o, nil
}

// status is the API server's refusal of a request, or the end of a watch.
type status struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (s *status) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("it answers %d %s", s.Code, http.StatusText(s.Code)))
	if s.Message != "" && s.Message != http.StatusText(s.Code) {
		text += fmt.Sprintf(" (%.400s)", s.Message)
	}
	switch s.Code {
	case http.StatusUnauthorized:
		return text + "; the token is missing, has expired or is another cluster's; check kubernetes.token_file, or the pod's ServiceAccount"
	case http.StatusForbidden:
		return text + "; bind the agent's ServiceAccount to a ClusterRole that may list and watch pods, as deploy/kubernetes/rbac.yaml does"
	case http.StatusNotFound:
		return text + "; check kubernetes.server"
	}
	return text
}
