package icebergrest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	maxBodyBytes    = 16 << 20
	maxDiscardBytes = 256 << 20
)

// request is the echo.Context that authenticate passes on. A handler gets it with its body read.
type request struct {
	echo.Context
	ctx    context.Context
	caller catalog.Caller
	body   json.RawMessage
	// revision is the whole catalog's, for names that carry none.
	revision    versioning.Revision
	hasRevision bool
}

// authenticate comes before every route but the one that hands out tokens.
func (d *door) authenticate(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		if c.Path() == tokenPath {
			return next(c)
		}
		r := &request{Context: c, ctx: c.Request().Context()}
		r.revision, r.hasRevision = c.Get(revisionKey).(versioning.Revision)
		r.caller, err = d.Access.Authenticate(r.ctx, c.Request().Header.Get(echo.HeaderAuthorization))
		if err == nil {
			err = next(r)
		}
		return d.unlessLanded(r, err)
	}
}

func serve(handle func(*request) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		// The router lets a last parameter swallow the segments of routes that it does not know.
		if strings.Contains(strings.Join(c.ParamValues(), ""), "/") {
			return echo.ErrNotFound
		}
		r := c.(*request)
		if method := c.Request().Method; method == http.MethodPost || method == http.MethodDelete {
			if err := r.prepareWrite(); err != nil {
				return err
			}
		}
		return handle(r)
	}
}

func (r *request) prepareWrite() (err error) {
	sent := r.Request()
	if sent.ContentLength <= maxBodyBytes {
		r.body, err = io.ReadAll(io.LimitReader(sent.Body, maxBodyBytes+1))
	}
	if sent.ContentLength > maxBodyBytes || len(r.body) > maxBodyBytes {
		// Most clients read no reply until they have sent it all, and would see only a broken pipe.
		if sent.ContentLength <= maxDiscardBytes {
			_, _ = io.CopyN(io.Discard, sent.Body, maxDiscardBytes) // the refusal stands either way
		}
		return catalog.Errorf(catalog.TooLarge, "the request's body is over the limit of %d bytes", maxBodyBytes)
	}
	if err != nil {
		// Not a refusal: this may be the retry of a commit that landed.
		return catalog.Errorf(catalog.Unavailable, "the request's body did not arrive: %w", err)
	}
	r.caller.Label = catalog.AuthorInHeader(sent.Header.Get("Tarn-Author"))
	r.caller.RequestDigest, err = r.digest(bytes.NewReader(r.body))
	if err != nil {
		return err
	}
	if key := sent.Header.Get("Idempotency-Key"); key != "" {
		id, err := uuid.Parse(key)
		if err != nil {
			return catalog.Invalidf("invalid Idempotency-Key %.60q: it must be a UUID", key)
		}
		r.caller.RequestKey = id.String()
		if p := r.caller.Principal; p != nil { // a repeat is answered without a look at the caller's grants
			r.caller.RequestKey += " of " + p.Name
		}
	}
	return r.noteCatalogRevision()
}

// noteCatalogRevision believes a session that has switched branches about what its catalog is usually set to.
func (r *request) noteCatalogRevision() (err error) {
	revision := r.revision
	if usual := r.Request().Header.Get("Tarn-Catalog-Revision"); usual != "" {
		revision, err = versioning.ParseRevision(usual)
	}
	r.caller.CatalogRevision = revision.String()
	return err
}

// decode parses the body, which must be one JSON object.
func (r *request) decode(into any) error {
	if !utf8.Valid(r.body) {
		return catalog.Invalidf("malformed JSON: the body is not UTF-8")
	}
	if !bytes.HasPrefix(bytes.TrimSpace(r.body), []byte("{")) {
		return catalog.Invalidf("malformed JSON: the body must be an object")
	}
	err := json.Unmarshal(r.body, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return catalog.Invalidf("invalid request: %q cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	if err != nil {
		return catalog.Invalidf("malformed JSON: %w", err)
	}
	return nil
}

func errMissingField(name string) error {
	return catalog.Invalidf("invalid request: %q is missing", name)
}

// digest is equal for a request and its repeats. Receipts and commits store it.
func (r *request) digest(body io.Reader) (string, error) {
	digest := sha256.New()
	fmt.Fprintf(digest, "%s %q %s\n", r.Request().Method, r.revision, r.Request().URL.RawPath)
	if _, err := io.Copy(digest, body); err != nil {
		return "", catalog.Errorf(catalog.Unavailable, "the request's body did not arrive: %w", err)
	}
	return fmt.Sprintf("%x", digest.Sum(nil)[:16]), nil
}

// unlessLanded keeps every refusal, that of an expired token too, from the repeat of a commit that landed.
func (d *door) unlessLanded(r *request, refusal error) (err error) {
	sent := r.Request()
	isCommit := strings.HasSuffix(r.Path(), "/tables/:name") || r.Path() == "/transactions/commit"
	if refusal == nil || sent.Method != http.MethodPost || !isCommit {
		return refusal
	}
	digest := r.caller.RequestDigest
	if digest == "" { // the body has not been read
		hasToken := sent.Header.Get(echo.HeaderAuthorization) != ""
		if catalog.KindOf(refusal) != catalog.Unauthenticated || !hasToken || sent.ContentLength > maxBodyBytes {
			return refusal
		}
		digest, err = r.digest(io.LimitReader(sent.Body, maxBodyBytes))
		if err != nil {
			return err
		}
	}
	return d.Iceberg.UnlessLanded(r.ctx, digest, refusal)
}
