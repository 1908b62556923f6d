package icebergrest

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/versioning"
)

// digestKey holds the digest of a request whose body has been read.
const digestKey = "digest"

// digestOf is equal for a request and its repeats. Receipts and commits store it.
func digestOf(c echo.Context, body io.Reader) (string, error) {
	revision, _ := c.Get(revisionKey).(versioning.Revision)
	digest := sha256.New()
	fmt.Fprintf(digest, "%s %q %s\n", c.Request().Method, revision, c.Request().URL.RawPath)
	if _, err := io.Copy(digest, body); err != nil {
		return "", catalog.Errorf(catalog.Unavailable, "the request's body did not arrive: %w", err)
	}
	return fmt.Sprintf("%x", digest.Sum(nil)[:16]), nil
}

// spareRetries keeps every refusal, that of an expired token too, from the repeat of a commit that landed.
func (d *door) spareRetries(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		refusal := next(c)
		sent := c.Request()
		isCommit := strings.HasSuffix(c.Path(), "/tables/:name") || c.Path() == "/transactions/commit"
		if refusal == nil || sent.Method != http.MethodPost || !isCommit {
			return refusal
		}
		digest, isRead := c.Get(digestKey).(string)
		if !isRead {
			hasToken := sent.Header.Get(echo.HeaderAuthorization) != ""
			if catalog.KindOf(refusal) != catalog.Unauthenticated || !hasToken || sent.ContentLength > maxBodyBytes {
				return refusal
			}
			var err error
			digest, err = digestOf(c, io.LimitReader(sent.Body, maxBodyBytes))
			if err != nil {
				return err
			}
		}
		return d.Catalog.UnlessLanded(sent.Context(), digest, refusal)
	}
}
