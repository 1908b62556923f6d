package icebergrest

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/access"
)

const (
	tokenPath     = "/oauth/tokens"
	maxFormBytes  = 64 << 10
	tokenExchange = "urn:ietf:params:oauth:grant-type:token-exchange"
)

// issueToken serves OAuth2's client credentials, and the exchange by which Java renews a token. Its
// errors have OAuth2's shape.
func (d *door) issueToken(c echo.Context) error {
	r := c.Request()
	r.Body = http.MaxBytesReader(c.Response(), r.Body, maxFormBytes)
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	refuse := func(status int, code, description string) error {
		return c.JSON(status, map[string]string{"error": code, "error_description": description})
	}
	if r.ParseForm() != nil {
		return refuse(http.StatusBadRequest, "invalid_request", "the body must be a short form")
	}
	client, secret, _ := r.BasicAuth()
	if unescaped, err := url.QueryUnescape(client); err == nil { // RFC 6749 encodes the @ of a name here
		client = unescaped
	}
	client, secret = cmp.Or(client, r.PostForm.Get("client_id")), cmp.Or(secret, r.PostForm.Get("client_secret"))
	switch r.PostForm.Get("grant_type") {
	case "client_credentials":
	case tokenExchange:
		secret = cmp.Or(secret, r.PostForm.Get("subject_token"))
	default:
		return refuse(http.StatusBadRequest, "unsupported_grant_type",
			"Tarn takes client credentials, and exchanges its own tokens")
	}
	token, err := d.Access.Issue(r.Context(), client, secret)
	switch {
	case catalog.KindOf(err) == catalog.Unauthenticated:
		return refuse(http.StatusUnauthorized, "invalid_client", err.Error())
	case catalog.KindOf(err) == catalog.Invalid:
		return refuse(http.StatusBadRequest, "invalid_request", err.Error())
	case err != nil:
		return err
	}
	return c.JSON(http.StatusOK, map[string]any{
		"access_token": token, "token_type": "bearer", "expires_in": int(access.IssuedLifetime.Seconds()),
		"issued_token_type": "urn:ietf:params:oauth:token-type:access_token",
	})
}
