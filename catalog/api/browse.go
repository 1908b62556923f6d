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

// AtRevision is the parameter of most reads.
type AtRevision struct {
	Revision string `query:"rev" doc:"The default is main. A name that ends in @REV overrides it."`
}

type namespacesQuery struct {
	AtRevision
	Namespace string `query:"namespace" doc:"Lists the children of this one, not those at the top."`
	Paging
}

// TablesQuery is the parameters of a listing of tables.
type TablesQuery struct {
	AtRevision
	Namespace string `query:"namespace" doc:"Keeps what lies in this namespace, at any depth."`
	Paging
}

type searchQuery struct {
	Text string `query:"text" required:"true" doc:"Up to 256 bytes. Matches anywhere, without regard to case."`
	In   string `query:"in" enum:"names,columns" default:"names" doc:"Where to look: in names or columns. Columns include comments."`
	TablesQuery
}

// browse returns the reader and the scope for one page of what lies in a namespace.
func (d *door) browse(r *request, q TablesQuery, deep bool) (*catalog.Reader, catalog.Scope, error) {
	namespace, rev, err := nameAt(q.Namespace, q.Revision, q.At.Commit)
	if err != nil {
		return nil, catalog.Scope{}, err
	}
	reader, err := d.Tables.Browse(r.ctx, r.caller, rev)
	return reader, catalog.Scope{Namespace: namespace, Deep: deep, After: q.At.AfterName}, err
}

func afterName(reader *catalog.Reader, name catalog.Name) position {
	return position{Commit: reader.Commit.ID.String(), AfterName: name}
}

func (d *door) listTables(r *request, q TablesQuery) (client.TablePage, error) {
	reader, scope, err := d.browse(r, q, true)
	if err != nil {
		return client.TablePage{}, err
	}
	after := func(l *catalog.Listed) position { return afterName(reader, l.Name) }
	listed, next, err := takePage(reader.List(r.ctx, scope), q.size(), after)
	tables := present.Each(listed, func(l *catalog.Listed) client.Entry { return present.Entry(l.Kind, l.Name) })
	return client.TablePage{Tables: tables, NextPageToken: next}, err
}

func (d *door) listNamespaces(r *request, q namespacesQuery) (client.NamespacePage, error) {
	reader, scope, err := d.browse(r, TablesQuery(q), false)
	if err != nil {
		return client.NamespacePage{}, err
	}
	after := func(e *catalog.Entry) position { return afterName(reader, e.Name) }
	entries, next, err := takePage(reader.Namespaces(r.ctx, scope), q.size(), after)
	namespaces := present.Each(entries, func(e *catalog.Entry) client.Entry { return present.Entry(e.Kind, e.Name) })
	return client.NamespacePage{Namespaces: namespaces, NextPageToken: next}, err
}

func (d *door) search(r *request, q searchQuery) (page client.SearchPage, err error) {
	if len(q.Text) > maxSearchBytes || strings.ContainsFunc(q.Text, unicode.IsControl) {
		return page, catalog.Invalidf("invalid search: it may have %d bytes, and no control characters", maxSearchBytes)
	}
	reader, scope, err := d.browse(r, q.TablesQuery, true)
	if err != nil {
		return page, err
	}
	query := search.Query{Text: q.Text, InColumns: q.In == "columns", Scope: scope, Limit: q.size()}
	found, err := d.Tables.Search(r.ctx, reader, query)
	page.Unreadable = found.Unreadable
	page.Matches = present.Each(found.Matches, func(m search.Match) client.Match {
		return client.Match{Entry: present.Entry(m.Kind, m.Name), Lines: m.Lines}
	})
	if found.Last != nil {
		page.NextPageToken = afterName(reader, found.Last).token()
	}
	return page, err
}
