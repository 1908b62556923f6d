package api

import (
	"strings"
	"unicode"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/search"
)

const maxSearchBytes = 256

// listing is a request for one page of what lies in a namespace.
type listing struct {
	*catalog.Reader
	scope catalog.Scope
	size  int
}

func (d *door) requestedListing(r *request, deep bool) (listing, error) {
	at, size, err := r.page()
	if err != nil {
		return listing{}, err
	}
	namespace, rev, err := nameAt(r.QueryParam("namespace"), r.QueryParam("rev"))
	if err == nil {
		rev, err = pinnedOr(at.Commit, rev)
	}
	if err != nil {
		return listing{}, err
	}
	reader, err := d.Tables.Browse(r.ctx, r.caller, rev)
	return listing{reader, catalog.Scope{Namespace: namespace, Deep: deep, After: at.AfterName}, size}, err
}

func (l listing) tokenAfter(name catalog.Name) string {
	return position{Commit: l.Commit.ID.String(), AfterName: name}.token()
}

func (d *door) listTables(r *request) (client.TablePage, error) {
	page := client.TablePage{Tables: []client.Entry{}}
	l, err := d.requestedListing(r, true)
	if err != nil {
		return page, err
	}
	for listed, err := range l.List(r.ctx, l.scope) {
		if err != nil {
			return page, err
		} else if len(page.Tables) == l.size {
			page.NextPageToken = l.tokenAfter(page.Tables[l.size-1].Path)
			break
		}
		page.Tables = append(page.Tables, present.Entry(listed.Kind, listed.Name))
	}
	return page, nil
}

func (d *door) listNamespaces(r *request) (client.NamespacePage, error) {
	page := client.NamespacePage{Namespaces: []client.Entry{}}
	l, err := d.requestedListing(r, false)
	if err != nil {
		return page, err
	}
	for entry, err := range l.Namespaces(r.ctx, l.scope) {
		if err != nil {
			return page, err
		} else if len(page.Namespaces) == l.size {
			page.NextPageToken = l.tokenAfter(page.Namespaces[l.size-1].Path)
			break
		}
		page.Namespaces = append(page.Namespaces, present.Entry(entry.Kind, entry.Name))
	}
	return page, nil
}

func (d *door) search(r *request) (page client.SearchPage, err error) {
	text, in := r.QueryParam("text"), r.QueryParam("in")
	switch {
	case text == "":
		return page, errMissing("text")
	case len(text) > maxSearchBytes || strings.ContainsFunc(text, unicode.IsControl):
		return page, catalog.Errorf(catalog.Invalid, "invalid search: it may have %d bytes, and no control characters", maxSearchBytes)
	case in != "" && in != "names" && in != "columns":
		return page, catalog.Errorf(catalog.Invalid, "invalid in %.40q: it must be names or columns", in)
	}
	l, err := d.requestedListing(r, true)
	if err != nil {
		return page, err
	}
	found, err := d.Tables.Search(r.ctx, l.Reader, search.Query{Text: text, InColumns: in == "columns", Scope: l.scope, Limit: l.size})
	page.Unreadable = found.Unreadable
	page.Matches = each(found.Matches, func(m search.Match) client.Match {
		return client.Match{Entry: present.Entry(m.Kind, m.Name), Lines: m.Lines}
	})
	if found.Last != nil {
		page.NextPageToken = l.tokenAfter(found.Last)
	}
	return page, err
}
