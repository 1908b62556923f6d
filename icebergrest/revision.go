package icebergrest

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/versioning"
)

// A path is /iceberg[/REVISION]/v1[/PREFIX]/ROUTE. The revision comes from the client's uri setting,
// and may hold slashes. The prefix comes from /v1/config, and wins.

const (
	mountPoint   = "/iceberg"
	apiVersion   = "v1"
	revisionKey  = "revision"
	encodedStart = "." // no revision starts with it
)

var (
	routeStarts = []string{"config", "namespaces", "tables", "views", "transactions", "oauth"}
	plainPrefix = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)
)

// prefixFor returns a prefix that needs no escaping, since clients disagree on whether to escape it.
func prefixFor(revision string) string {
	if plainPrefix.MatchString(revision) && revision != apiVersion && !slices.Contains(routeStarts, revision) {
		return revision
	}
	return encodedStart + base64.RawURLEncoding.EncodeToString([]byte(revision))
}

// splitPath returns a path's escaped revision, which may be empty, and its route.
func splitPath(path string) (revision, route string, ok bool) {
	path, ok = strings.CutPrefix(path, mountPoint+"/")
	if !ok {
		return "", "", false
	}
	segments := strings.Split(path, "/")
	startsRoute := func(i int) bool { return i < len(segments) && slices.Contains(routeStarts, segments[i]) }
	for i, segment := range segments {
		switch {
		case segment != apiVersion:
		case startsRoute(i + 1):
			return strings.Trim(strings.Join(segments[:i], "/"), "/"), "/" + strings.Join(segments[i+1:], "/"), true
		// No prefix is v1, so in release/v1/v1/namespaces the first v1 is part of the revision.
		case startsRoute(i+2) && segments[i+2] != "config" && segments[i+1] != apiVersion:
			return segments[i+1], "/" + strings.Join(segments[i+2:], "/"), true
		}
	}
	return "", "", false
}

// takeRevisions leaves the router only the route, still escaped, and notes the path's revision.
func takeRevisions(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := c.Request()
		path := r.URL.RawPath
		if path == "" {
			path = r.URL.EscapedPath()
		}
		escaped, route, ok := splitPath(path)
		if !ok {
			return echo.ErrNotFound
		}
		if escaped != "" {
			rev, err := parsePathRevision(escaped)
			if err != nil {
				return err
			}
			c.Set(revisionKey, rev)
		}
		r.URL.Path, r.URL.RawPath = route, route
		return next(c)
	}
}

func parsePathRevision(escaped string) (versioning.Revision, error) {
	text, err := url.PathUnescape(escaped)
	if encoded, ok := strings.CutPrefix(text, encodedStart); ok {
		var decoded []byte
		decoded, err = base64.RawURLEncoding.DecodeString(encoded)
		text = string(decoded)
	}
	if err != nil {
		return versioning.Revision{}, catalog.Invalidf("invalid revision %.300q in the path", escaped)
	}
	return versioning.ParseRevision(text)
}
