package icebergrest

import (
	"encoding/base64"
	"math"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/versioning"
)

const defaultPageSize = 1000

// listing begins or resumes a listing of the namespace as the client spelled it, or of the top. Every page comes from
// the commit that the first one saw.
func (r *request) listing(kind catalog.Kind, spelled []string) (l iceberg.Listing, err error) {
	l = iceberg.Listing{Revision: r.revision, Kind: kind, Limit: defaultPageSize}
	if len(spelled) > 0 {
		l.Scope.Namespace, l.Revision, err = catalog.SplitRevision(spelled, r.revision)
		if err != nil {
			return l, err
		}
	}
	if text := r.QueryParam("pageSize"); text != "" {
		l.Limit, err = strconv.Atoi(text)
		if err != nil || l.Limit < 1 {
			return l, catalog.Invalidf("invalid pageSize %.40q: it must be a positive number", text)
		}
	}
	// By the spec, a client that can follow pages says so with a token, at first an empty one.
	if !r.QueryParams().Has("pageToken") {
		l.Limit = math.MaxInt
	} else if token := r.QueryParam("pageToken"); token != "" {
		decoded, err := base64.RawURLEncoding.DecodeString(token)
		commit, last, found := strings.Cut(string(decoded), " ")
		if err == nil {
			l.Revision, err = versioning.ParseRevision(commit)
		}
		if err != nil || !found {
			return l, catalog.Invalidf("invalid pageToken %.80q", token)
		}
		l.Scope.After = l.Scope.Namespace.Child(last)
	}
	return l, nil
}

// page returns the last parts of the names on the page that a request asks for, and the token of the next.
func (d *door) page(r *request, kind catalog.Kind, spelled []string) ([]string, *string, error) {
	listing, err := r.listing(kind, spelled)
	if err != nil {
		return nil, nil, err
	}
	page, err := d.Iceberg.List(r.ctx, r.caller, listing)
	if err != nil || !page.HasMore {
		return page.Names, nil, err
	}
	token := page.Commit.String() + " " + page.Names[len(page.Names)-1]
	return page.Names, new(base64.RawURLEncoding.EncodeToString([]byte(token))), nil
}
