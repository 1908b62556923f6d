// Package webhook sends signed JSON to a URL that an admin gave, and keeps the
// secret parts of doing so out of errors.
package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const maxReply = 64 << 10

// Client follows no redirects, which would take a signed body to a place that no admin named.
var Client = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Endpoint is where requests go. Secret is only the name of the secret that signs them.
type Endpoint struct {
	URL    string `json:"url"`
	Secret string `json:"secret"`
}

// Validate checks the URL and the secret's name. It doesn't look the secret up.
func (e Endpoint) Validate() error {
	if err := CheckURL(e.URL); err != nil {
		return err
	}
	return CheckSecretName(e.Secret)
}

// Post sends a JSON body, signed by the Standard Webhooks scheme, and returns the
// status and the first 64 KiB of the reply. Any status counts as a reply. The deadline is ctx's.
func (e Endpoint) Post(ctx context.Context, id string, body []byte) (status int, reply []byte, err error) {
	if err := e.Validate(); err != nil {
		return 0, nil, err
	}
	key, err := signingKey(e.Secret)
	if err != nil {
		return 0, nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL, bytes.NewReader(body))
	if err != nil {
		return 0, nil, fmt.Errorf("post to %s: %w", Host(e.URL), Redact(err))
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "tarn")
	request.Header.Set("Webhook-Id", id)
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", sign(key, id, timestamp, body))

	response, err := Client.Do(request)
	if err != nil {
		return 0, nil, fmt.Errorf("post to %s: %w", Host(e.URL), Redact(err))
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return response.StatusCode, nil, fmt.Errorf("read the reply of %s: %w", Host(e.URL), redact(err, e.URL))
	}
	return response.StatusCode, reply, nil
}

const maxURL = 2048

// CheckURL checks an endpoint's URL. The error doesn't quote it.
func CheckURL(text string) error {
	if len(text) > maxURL {
		return fmt.Errorf("the URL is longer than %d bytes", maxURL)
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || strings.ContainsFunc(text, unicode.IsControl):
		return errors.New("the URL is malformed")
	case u.Scheme != "http" && u.Scheme != "https":
		return errors.New("the URL must start with http:// or https://")
	case u.Hostname() == "":
		return errors.New("the URL has no host")
	case u.User != nil:
		return errors.New("the URL must not hold a user or a password")
	}
	return nil
}

// Host returns the part of a URL that may be shown. Its path and query can be a secret.
func Host(text string) string {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return "(a malformed URL)"
	}
	return u.Scheme + "://" + u.Host
}

// Redact strips the URL out of an HTTP client's error.
func Redact(err error) error {
	failure, ok := errors.AsType[*url.Error](err)
	switch {
	case !ok:
		return err
	case failure.Op == "parse": // the cause quotes the part that is wrong
		return errors.New("the URL is malformed")
	}
	return redact(failure.Err, failure.URL)
}

// redact replaces an error that quotes a malformed reply, which can echo the request.
func redact(err error, address string) error {
	text := err.Error()
	if strings.Contains(text, "malformed") || strings.Contains(text, "Location header") {
		return errors.New("the reply is not valid HTTP")
	}
	if u, parseErr := url.Parse(address); parseErr == nil && len(u.RequestURI()) > 1 &&
		strings.Contains(text, u.RequestURI()) {
		return errors.New(strings.ReplaceAll(text, u.RequestURI(), "/..."))
	}
	return err
}
