package api

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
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

func (d *door) table(r *request, q TableQuery) (client.Table, error) {
	at, err := q.at("")
	if err != nil {
		return client.Table{}, err
	}
	table, err := d.Tables.Describe(r.ctx, r.caller, at)
	table.Properties = present.OrEmpty(table.Properties)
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
	commit, err := d.Tables.Drop(r.ctx, r.caller, catalog.Address{Name: name, Revision: branch})
	if err != nil {
		return client.Commit{}, err
	}
	return present.Commit(commit), nil
}
