package importer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

const (
	pageSize = "1000"
	// These end the walk of a source whose listings never do. Both are above the server's limits.
	maxDepth = 32
	maxPages = 100_000
)

// unsupported holds what catalogs answer when asked for views or nested namespaces that they lack.
var unsupported = []int{
	http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed,
	http.StatusNotAcceptable, http.StatusNotImplemented,
}

// Walk returns the selected namespaces with their tables and views. What the source refuses to
// describe has a Problem.
func (r *REST) Walk(ctx context.Context, filter client.NamespaceFilter, progress Progress) ([]Entry, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	namespaces, err := r.findNamespaces(ctx, filter, progress)
	if err != nil {
		return nil, err
	}
	if err := checkPatterns(filter, namespaces); err != nil {
		return nil, err
	}
	contents, err := forEach(ctx, namespaces, "Listing namespaces", progress,
		func(ctx context.Context, namespace *Entry) ([]Entry, error) {
			if selected, _ := filter.Match(namespace.Path); !selected {
				return nil, nil
			}
			return r.describeNamespace(ctx, namespace)
		})
	if err != nil {
		return nil, err
	}
	_, err = forEach(ctx, contents, "Loading tables and views", progress, r.locate)
	return append(namespaces, contents...), err
}

// findNamespaces returns those that are selected, and those on the way to them that cannot be listed.
func (r *REST) findNamespaces(
	ctx context.Context, filter client.NamespaceFilter, progress Progress,
) (found []Entry, err error) {
	children := func(ctx context.Context, parent *Entry) (nested []Entry, err error) {
		query, depth := url.Values{}, len(parent.Path)
		if depth > 0 {
			joined, _ := url.PathUnescape(r.escapeNamespace(parent.Path))
			query.Set("parent", joined)
		}
		listed, err := r.list(ctx, "/namespaces", query)
		if depth > 0 && hasStatus(err, unsupported...) {
			return nil, nil
		}
		seen := map[string]bool{}
		for _, path := range listed.Namespaces {
			// A catalog without nesting may ignore the parent, and one may list all descendants.
			if len(path) <= depth || !slices.Equal(path[:depth], parent.Path) || seen[path[depth]] {
				continue
			}
			seen[path[depth]], path = true, slices.Clip(path[:depth+1])
			if _, reachable := filter.Match(path); reachable {
				nested = append(nested, Entry{Kind: client.KindNamespace, Path: path})
			}
		}
		return nested, err
	}
	level, err := children(ctx, &Entry{})
	for depth := 1; err == nil && len(level) > 0; depth++ {
		if depth > maxDepth {
			return nil, fmt.Errorf("namespaces are nested more than %d deep", maxDepth)
		}
		parents := level
		level, err = forEach(ctx, parents, fmt.Sprintf("Finding namespaces at level %d", depth), progress, children)
		for _, namespace := range parents {
			if selected, _ := filter.Match(namespace.Path); selected || namespace.Problem != "" {
				found = append(found, namespace)
			}
		}
	}
	return found, err
}

// describeNamespace fills in a namespace's properties, and returns its tables and views.
func (r *REST) describeNamespace(ctx context.Context, namespace *Entry) (contents []Entry, err error) {
	path := "/namespaces/" + r.escapeNamespace(namespace.Path)
	for _, kind := range []string{client.KindTable, client.KindView} {
		if kind == client.KindView && len(r.endpoints) > 0 &&
			!slices.Contains(r.endpoints, "GET /v1/{prefix}/namespaces/{namespace}/views") {
			continue
		}
		listed, err := r.list(ctx, path+"/"+kind+"s", url.Values{})
		if err != nil && (kind == client.KindTable || !hasStatus(err, unsupported...)) {
			return contents, err
		}
		for _, identifier := range listed.Identifiers {
			contents = append(contents,
				Entry{Kind: kind, Path: slices.Concat(namespace.Path, []string{identifier.Name})})
		}
	}
	var reply struct{ Properties map[string]string }
	err = r.get(ctx, path, nil, &reply)
	namespace.Properties = reply.Properties
	return contents, err
}

// locate fills in where a table's or view's metadata is.
func (r *REST) locate(ctx context.Context, entry *Entry) ([]Entry, error) {
	last, query := len(entry.Path)-1, url.Values{}
	if entry.Kind == client.KindTable {
		query.Set("snapshots", "refs")
	}
	var reply struct {
		MetadataLocation string `json:"metadata-location"`
	}
	path := fmt.Sprintf("/namespaces/%s/%ss/%s",
		r.escapeNamespace(entry.Path[:last]), entry.Kind, escape(entry.Path[last]))
	err := r.get(ctx, path, query, &reply)
	entry.MetadataLocation = reply.MetadataLocation
	if entry.MetadataLocation != "" {
		entry.Format = metafile.FormatName
	}
	return nil, err
}

type listing struct {
	Namespaces  [][]string
	Identifiers []struct{ Name string }
	Next        string `json:"next-page-token"`
}

// list joins all pages of a listing.
func (r *REST) list(ctx context.Context, path string, query url.Values) (all listing, err error) {
	query.Set("pageSize", pageSize)
	for seen := map[string]bool{}; !seen[all.Next] && len(seen) < maxPages; {
		seen[all.Next] = true
		query.Set("pageToken", all.Next)
		var page listing
		err := r.get(ctx, path, query, &page)
		if err != nil && all.Next != "" {
			// no refusal, which may be taken for a lack of support
			return all, fmt.Errorf("a listing broke off: %s", err.Error())
		}
		if err != nil {
			return all, err
		}
		all = listing{
			append(all.Namespaces, page.Namespaces...), append(all.Identifiers, page.Identifiers...), page.Next,
		}
		if all.Next == "" {
			return all, nil
		}
	}
	return all, errors.New("the pages of a listing never end")
}
