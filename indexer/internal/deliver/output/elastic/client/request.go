package client

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/elastic/go-elasticsearch/v9/esapi"
)

// PlainRequest is for the calls that esapi lacks.
type PlainRequest struct {
	Method, Path string
	Body         any
}

// Do implements esapi.Request.
func (r PlainRequest) Do(ctx context.Context, transport esapi.Transport) (*esapi.Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, "/", JSON(r.Body))
	if err != nil {
		return nil, err
	}
	request.URL.Path = r.Path
	request.Header.Set("Content-Type", "application/json")
	response, err := transport.Perform(request) //nolint:bodyclose // the caller's
	if err != nil {
		return nil, err
	}
	return &esapi.Response{StatusCode: response.StatusCode, Body: response.Body}, nil
}

// JSON gives a request body.
func JSON(value any) *bytes.Reader {
	encoded, _ := json.Marshal(value) // plain data always encodes
	return bytes.NewReader(encoded)
}

// decode only checks the answer if reply is nil.
func decode(answer []byte, reply any) *Failure {
	if reply == nil {
		reply = new(struct{})
	}
	if err := json.Unmarshal(answer, reply); err != nil {
		return Unreadable(err.Error())
	}
	return nil
}

// Escape protects a name's % from esapi, which takes paths as they come.
func Escape(name string) string { return strings.ReplaceAll(name, "%", "%25") }

// EscapeAll is Escape for each name.
func EscapeAll(names []string) (escaped []string) {
	for _, name := range names {
		escaped = append(escaped, Escape(name))
	}
	return escaped
}

// LimitedRequest is a request of whose successful answer only the first bytes are read.
type LimitedRequest struct {
	esapi.Request
	Limit int
}

// Do implements esapi.Request.
func (r LimitedRequest) Do(ctx context.Context, transport esapi.Transport) (*esapi.Response, error) {
	response, err := r.Request.Do(ctx, transport)
	if err == nil && !response.IsError() {
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(response.Body, int64(r.Limit)), response.Body}
	}
	return response, err
}
