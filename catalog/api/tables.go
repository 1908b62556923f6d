package api

import (
	"strings"
	"unicode"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/search"
	"github.com/tarn-catalog/tarn/catalog/upkeep"
	"github.com/tarn-catalog/tarn/versioning"
)

// TableQuery names a table at a revision.
type TableQuery struct {
	Table string `query:"table" required:"true" doc:"A table or view, as NAMESPACE.TABLE or NAMESPACE.TABLE@REV."`
	AtRevision
}

// at returns the table, at a page token's commit if there is one.
func (q TableQuery) at(commit string) (catalog.Address, error) {
	name, rev, err := nameAt(q.Table, q.Revision, commit)
	return catalog.Address{Name: name, Revision: rev}, err
}

type describeQuery struct {
	TableQuery
	Health bool `query:"health" default:"true" doc:"False leaves out the health, for which manifests are read."`
}

func (d *door) table(r *request, q describeQuery) (client.Table, error) {
	at, err := q.at("")
	if err != nil {
		return client.Table{}, err
	}
	table, err := d.Tables.Describe(r.ctx, r.caller, at, q.Health)
	table.Properties = orEmpty(table.Properties)
	return table, err
}

type rowsQuery struct {
	TableQuery
	Limit int `query:"limit" minimum:"1" maximum:"10000" default:"10" doc:"How many rows at most. An engine reads the rest."`
}

func (d *door) rows(r *request, q rowsQuery) (client.Rows, error) {
	at, err := q.at("")
	if err != nil {
		return client.Rows{}, err
	}
	return d.Tables.Head(r.ctx, r.caller, at, q.Limit)
}

type snapshotsQuery struct {
	TableQuery
	PageLimit
}

func (d *door) snapshots(r *request, q snapshotsQuery) (client.SnapshotList, error) {
	at, err := q.at("")
	if err != nil {
		return client.SnapshotList{}, err
	}
	return d.Tables.Snapshots(r.ctx, r.caller, at, q.size())
}

type partitionsQuery struct {
	TableQuery
	Paging
}

func (d *door) partitions(r *request, q partitionsQuery) (page client.PartitionPage, err error) {
	at, err := q.at(q.At.Commit)
	if err != nil {
		return page, err
	}
	found, err := d.Tables.Partitions(r.ctx, r.caller, at, q.At.Key, q.size())
	page.Partitions = found.Partitions
	if found.Next != nil {
		page.NextPageToken = position{Commit: found.Commit.String(), Key: found.Next}.token()
	}
	return page, err
}

func (d *door) drop(r *request, body client.DropRequest) (client.Commit, error) {
	name, branch, err := nameAt(body.Table, body.Branch, "")
	if err != nil {
		return client.Commit{}, err
	}
	return commitReply(d.Tables.Drop(r.ctx, r.caller, catalog.Address{Name: name, Revision: branch}))
}

func (d *door) compact(r *request, body client.CompactRequest) (client.Compaction, error) {
	name, branch, err := nameAt(body.Table, body.Branch, "")
	if err != nil {
		return client.Compaction{}, err
	}
	options := upkeep.Options{IsDryRun: body.DryRun, IsForced: body.Force}
	return d.Upkeep.Compact(r.ctx, r.caller, catalog.Address{Name: name, Revision: branch}, options)
}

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

// scope returns the revision and the scope of one page of what lies in a namespace.
func (q TablesQuery) scope(deep bool) (versioning.Revision, catalog.Scope, error) {
	namespace, rev, err := nameAt(q.Namespace, q.Revision, q.At.Commit)
	return rev, catalog.Scope{Namespace: namespace, Deep: deep, After: q.At.AfterName}, err
}

func afterName(commit versioning.CommitID, name catalog.Name) position {
	return position{Commit: commit.String(), AfterName: name}
}

func (d *door) listTables(r *request, q TablesQuery) (client.TablePage, error) {
	rev, scope, err := q.scope(true)
	if err != nil {
		return client.TablePage{}, err
	}
	all, commit, err := d.Tables.List(r.ctx, r.caller, rev, scope)
	if err != nil {
		return client.TablePage{}, err
	}
	after := func(l *catalog.Listed) position { return afterName(commit, l.Name) }
	listed, next, err := takePage(all, q.size(), after)
	tables := each(listed, func(l *catalog.Listed) client.Entry { return presentEntry(l.Kind, l.Name) })
	return client.TablePage{Tables: tables, NextPageToken: next}, err
}

func (d *door) listNamespaces(r *request, q namespacesQuery) (client.NamespacePage, error) {
	rev, scope, err := TablesQuery(q).scope(false)
	if err != nil {
		return client.NamespacePage{}, err
	}
	all, commit, err := d.Tables.Namespaces(r.ctx, r.caller, rev, scope)
	if err != nil {
		return client.NamespacePage{}, err
	}
	after := func(e *catalog.Entry) position { return afterName(commit, e.Name) }
	entries, next, err := takePage(all, q.size(), after)
	namespaces := each(entries, func(e *catalog.Entry) client.Entry { return presentEntry(e.Kind, e.Name) })
	return client.NamespacePage{Namespaces: namespaces, NextPageToken: next}, err
}

func (d *door) search(r *request, q searchQuery) (page client.SearchPage, err error) {
	if len(q.Text) > maxSearchBytes || strings.ContainsFunc(q.Text, unicode.IsControl) {
		return page, catalog.Invalidf("invalid search: it may have %d bytes, and no control characters", maxSearchBytes)
	}
	rev, scope, err := q.scope(true)
	if err != nil {
		return page, err
	}
	query := search.Query{Text: q.Text, InColumns: q.In == "columns", Scope: scope, Limit: q.size()}
	found, commit, err := d.Tables.Search(r.ctx, r.caller, rev, query)
	page.Unreadable = found.Unreadable
	page.Matches = each(found.Matches, func(m search.Match) client.Match {
		return client.Match{Entry: presentEntry(m.Kind, m.Name), Lines: m.Lines}
	})
	if found.Last != nil {
		page.NextPageToken = afterName(commit, found.Last).token()
	}
	return page, err
}
