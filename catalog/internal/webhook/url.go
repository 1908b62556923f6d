package webhook

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"
)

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
