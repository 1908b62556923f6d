package api

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	maxBodyBytes    = 1 << 20
	defaultPageSize = 100
	maxPageSize     = 1000
)

type request struct {
	echo.Context
	ctx    context.Context
	caller catalog.Caller
}

// serve sends what handle returns as JSON.
func serve[Reply any](handle func(*request) (Reply, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := &request{Context: c, ctx: c.Request().Context(), caller: c.Get(callerKey).(catalog.Caller)}
		if err := r.checkQuery(); err != nil {
			return err
		}
		r.setNote(client.Note{})
		reply, err := handle(r)
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, reply)
	}
}

// each never returns nil, which JSON would spell null.
func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// setNote says what the commit or ref that the request makes records.
func (r *request) setNote(note client.Note) {
	r.caller.Label = catalog.AuthorInHeader(r.Request().Header.Get(client.AuthorHeader))
	r.caller.Message, r.caller.Meta = note.Message, note.Meta
}

// decode refuses unknown fields: a misspelt dry_run must not merge.
func (r *request) decode(into any) error { return r.decodeUpTo(maxBodyBytes, into) }

func (r *request) decodeUpTo(limit int, into any) error {
	body, err := io.ReadAll(io.LimitReader(r.Request().Body, int64(limit)+1))
	switch {
	case len(body) > limit:
		return catalog.Errorf(catalog.TooLarge, "the request's body is over the limit of %d bytes", limit)
	case err != nil:
		return catalog.Errorf(catalog.Invalid, "the request's body did not arrive: %w", err)
	case !utf8.Valid(body) || !json.Valid(body) || bytes.TrimSpace(body)[0] != '{':
		return catalog.Errorf(catalog.Invalid, "malformed JSON: the body must be one object, in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return catalog.Errorf(catalog.Invalid, "invalid request: %q cannot be a JSON %s", wrong.Field, wrong.Value)
	} else if err != nil {
		return catalog.Errorf(catalog.Invalid, "invalid request: %w", err)
	}
	return checkMeta(into)
}

// optionalRevision is main for an empty text.
func optionalRevision(text string) (versioning.Revision, error) {
	if text == "" {
		return versioning.Revision{}, nil
	}
	return versioning.ParseRevision(text)
}

func requiredRevision(field, text string) (versioning.Revision, error) {
	if text == "" {
		return versioning.Revision{}, errMissing(field)
	}
	return versioning.ParseRevision(text)
}

func errMissing(field string) error {
	return catalog.Errorf(catalog.Invalid, "invalid request: %q is missing", field)
}

// nameAt reads a name, which may be empty, and the revision that it or else revision gives.
func nameAt(name, revision string) (catalog.Name, versioning.Revision, error) {
	rev, err := optionalRevision(revision)
	if name == "" || err != nil {
		return nil, rev, err
	}
	return catalog.ParseName(name, rev)
}

// plainName reads a name that has no revision.
func plainName(text string) (catalog.Name, error) {
	name, rev, err := catalog.ParseName(text, versioning.Revision{})
	if err == nil && rev != (versioning.Revision{}) {
		return nil, catalog.Errorf(catalog.Invalid, "invalid name %q: it takes no revision here", text)
	}
	return name, err
}

func (r *request) limit(fallback, most int) (int, error) {
	text := r.QueryParam("limit")
	if text == "" {
		return fallback, nil
	}
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 1 {
		return 0, catalog.Errorf(catalog.Invalid, "invalid limit %.40q: it must be a positive number", text)
	}
	return min(limit, most), nil
}

// number returns the id in the path.
func (r *request) number(noun string) (int64, error) {
	id, err := strconv.ParseInt(r.Param("id"), 10, 63)
	if err != nil {
		return 0, catalog.Errorf(catalog.Invalid, "invalid %s %.40q: it must be its number", noun, r.Param("id"))
	}
	return id, nil
}

func (r *request) flag(parameter string) (bool, error) {
	text := r.QueryParam(parameter)
	if text != "" && text != "true" && text != "false" {
		return false, catalog.Errorf(catalog.Invalid, "invalid %s %.40q: it must be true or false", parameter, text)
	}
	return text == "true", nil
}

func (r *request) time(parameter string) (time.Time, error) {
	if text := r.QueryParam(parameter); text != "" {
		return versioning.ParseTime(text, time.Now())
	}
	return time.Time{}, nil
}

// position is what a page token holds. It pins commits, so that all pages describe one state.
type position struct {
	Commit    string                    `json:"c,omitempty"`
	From      string                    `json:"f,omitempty"`
	After     string                    `json:"a,omitempty"`
	AfterName catalog.Name              `json:"n,omitempty"`
	Following []string                  `json:"i,omitempty"`
	Without   []string                  `json:"w,omitempty"`
	Key       []byte                    `json:"k,omitempty"`
	Move      versioning.RefLogPosition `json:"m,omitzero"`
	Number    int64                     `json:"x,omitempty"`
	Before    time.Time                 `json:"b,omitzero"`
}

func (p position) token() string {
	data, _ := json.Marshal(p) // strings cannot fail
	return base64.RawURLEncoding.EncodeToString(data)
}

// page returns where the requested page starts, and its size.
func (r *request) page() (at position, size int, err error) {
	if token := r.QueryParam("page_token"); token != "" {
		data, err := base64.RawURLEncoding.DecodeString(token)
		if err != nil || json.Unmarshal(data, &at) != nil {
			return at, 0, catalog.Errorf(catalog.Invalid, "invalid page_token %.80q", token)
		}
	}
	size, err = r.limit(defaultPageSize, maxPageSize)
	return at, size, err
}

// pinnedOr returns the commit that a page token pins or, without one, rev.
func pinnedOr(pinned string, rev versioning.Revision) (versioning.Revision, error) {
	if pinned == "" {
		return rev, nil
	}
	return versioning.ParseRevision(pinned)
}

// expectedRevision is nil for an empty text.
func expectedRevision(text string) (*versioning.Revision, error) {
	if text == "" {
		return nil, nil
	}
	rev, err := versioning.ParseRevision(text)
	return &rev, err
}

// parseAll reads each of some texts.
func parseAll[T any](texts []string, parse func(string) (T, error)) (parsed []T, err error) {
	for _, text := range texts {
		value, err := parse(text)
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, value)
	}
	return parsed, nil
}
