package icebergrest

import (
	"encoding/base64"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/versioning"
)

const defaultPageSize = 1000

// listing is one page of a namespace's children. Every page of a listing comes from the commit that
// its first page saw.
type listing struct {
	reader *catalog.Reader
	scope  catalog.Scope
	size   int
}

// startListing begins or resumes a listing of the namespace as the client spelled it, or of the top.
func (d *door) startListing(r *request, spelled []string) (l listing, err error) {
	rev := r.revision
	if len(spelled) > 0 {
		l.scope.Namespace, rev, err = catalog.SplitRevision(spelled, rev)
		if err != nil {
			return l, err
		}
	}
	l.size = defaultPageSize
	if text := r.QueryParam("pageSize"); text != "" {
		l.size, err = strconv.Atoi(text)
		if err != nil || l.size < 1 {
			return l, catalog.Invalidf("invalid pageSize %.40q: it must be a positive number", text)
		}
	}
	// By the spec, a client that can follow pages says so with a token, at first an empty one.
	if !r.QueryParams().Has("pageToken") {
		l.size = math.MaxInt
	} else if token := r.QueryParam("pageToken"); token != "" {
		decoded, err := base64.RawURLEncoding.DecodeString(token)
		commit, last, found := strings.Cut(string(decoded), " ")
		if err == nil {
			rev, err = versioning.ParseRevision(commit)
		}
		if err != nil || !found {
			return l, catalog.Invalidf("invalid pageToken %.80q", token)
		}
		l.scope.After = l.scope.Namespace.Child(last)
	}
	l.reader, err = d.Catalog.Read(r.ctx, r.caller, rev)
	return l, err
}

// page collects the last parts of the names that keep returns, and the token of the next page.
func page[T any](l listing, items iter.Seq2[T, error], keep func(T) catalog.Name) ([]string, *string, error) {
	var names []string
	for item, err := range items {
		if err != nil {
			return nil, nil, err
		}
		name := keep(item)
		if name == nil {
			continue
		}
		if len(names) == l.size {
			token := l.reader.Commit.ID.String() + " " + names[l.size-1]
			return names, new(base64.RawURLEncoding.EncodeToString([]byte(token))), nil
		}
		names = append(names, name.Last())
	}
	return names, nil, nil
}
