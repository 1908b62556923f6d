package ui

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// author is what changes record on a server without authentication.
const author = "web"

// visit is one request for a page. Templates use what it exports.
type visit struct {
	*site
	w             http.ResponseWriter
	r             *http.Request
	authorization string
	// Identity is nil until the visitor is let in.
	Identity *client.Identity
}

// Field returns a value of the query or the form.
func (v *visit) Field(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(v.r.Form.Get(name), "\r\n", "\n"))
}

// itemPath returns the API's path for the item of a listing that the field id names.
func (v *visit) itemPath(listing string) string {
	return listing + "/" + url.PathEscape(cmp.Or(v.Field("id"), "0"))
}

// Rev returns the chosen revision.
func (v *visit) Rev() string { return cmp.Or(v.Field("rev"), "main") }

// address joins a path and its parameters, given as names and values in turn. It leaves out empty values.
func address(path string, pairs ...string) string {
	return replaceParameters(path, url.Values{}, pairs)
}

func replaceParameters(path string, query url.Values, pairs []string) string {
	for i := 0; i < len(pairs); i += 2 {
		query.Del(pairs[i])
	}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Add(pairs[i], pairs[i+1])
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

// Here is the address of this page's start, with some parameters replaced.
func (v *visit) Here(pairs ...string) string {
	query := v.r.URL.Query()
	query.Del("page")
	return replaceParameters(v.r.URL.Path, query, pairs)
}

func get[Reply any](v *visit, path string, pairs ...string) (Reply, error) {
	return call[Reply](v, http.MethodGet, address(path, pairs...), nil)
}

// getPage returns the page of a listing that the visit asks for.
func getPage[Reply any](v *visit, path string, pairs ...string) (Reply, error) {
	return get[Reply](v, path, append(pairs, "limit", pageSize, "page_token", v.Field("page"))...)
}

func post[Reply any](v *visit, path string, body any) (reply Reply, err error) {
	data, err := json.Marshal(body)
	if err != nil {
		return reply, err
	}
	return call[Reply](v, http.MethodPost, path, data)
}

// call hands a request to the API inside this process.
func call[Reply any](v *visit, method, path string, body []byte) (reply Reply, err error) {
	ctx := v.r.Context()
	if method == http.MethodPost { // a second click drops the first one's connection
		ctx = context.WithoutCancel(ctx)
	}
	request, err := http.NewRequestWithContext(ctx, method, "/api/v1/"+path, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	request.Header.Set("Authorization", v.authorization)
	request.Header.Set(client.AuthorHeader, author)
	answer := &recorder{header: http.Header{}}
	v.api.ServeHTTP(answer, request)
	if answer.status == http.StatusOK {
		err = json.Unmarshal(answer.Bytes(), &reply)
		return reply, err
	}
	var refusal struct{ Error *client.Error }
	if json.Unmarshal(answer.Bytes(), &refusal) != nil || refusal.Error == nil {
		return reply, fmt.Errorf("the API answered with status %d", answer.status)
	}
	return reply, refusal.Error
}

type recorder struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recorder) Header() http.Header    { return r.header }
func (r *recorder) WriteHeader(status int) { r.status = status }

// problemOf returns nil for no error.
func problemOf(err error) *client.Error {
	if known, ok := errors.AsType[*client.Error](err); ok || err == nil {
		return known
	}
	return &client.Error{Code: http.StatusInternalServerError, Type: "internal", Message: err.Error()}
}

func invalid(message string) error {
	return &client.Error{Code: http.StatusBadRequest, Type: "invalid", Message: message}
}

// part is a piece of a page that may fail while the rest is shown.
type part[T any] struct {
	Value   T
	Problem *client.Error
}

func partOf[T any](value T, err error) part[T] { return part[T]{value, problemOf(err)} }
