package api

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/operations"
)

const (
	defaultRows = 10
	maxRows     = 10_000
)

// table returns what the query names, at the pinned commit if there is one.
func (r *request) table(pinned string) (operations.TableAt, error) {
	name, rev, err := nameAt(r.QueryParam("table"), r.QueryParam("rev"))
	if err == nil {
		rev, err = pinnedOr(pinned, rev)
	}
	return operations.TableAt{Name: name, Revision: rev}, err
}

func (d *door) table(r *request) (client.Table, error) {
	at, err := r.table("")
	if err != nil {
		return client.Table{}, err
	}
	table, err := d.Tables.Describe(r.ctx, r.caller, at)
	table.Properties = present.OrEmpty(table.Properties)
	return table, err
}

func (d *door) rows(r *request) (client.Rows, error) {
	limit, err := r.limit(defaultRows, maxRows+1)
	if err != nil {
		return client.Rows{}, err
	}
	if limit > maxRows {
		return client.Rows{}, catalog.Errorf(catalog.Invalid,
			"invalid limit: Tarn shows %d rows at most, and an engine reads the rest", maxRows)
	}
	at, err := r.table("")
	if err != nil {
		return client.Rows{}, err
	}
	return d.Tables.Head(r.ctx, r.caller, at, limit)
}

func (d *door) snapshots(r *request) (client.SnapshotList, error) {
	limit, err := r.limit(defaultPageSize, maxPageSize)
	if err != nil {
		return client.SnapshotList{}, err
	}
	at, err := r.table("")
	if err != nil {
		return client.SnapshotList{}, err
	}
	return d.Tables.Snapshots(r.ctx, r.caller, at, limit)
}

func (d *door) partitions(r *request) (page client.PartitionPage, err error) {
	from, size, err := r.page()
	if err != nil {
		return page, err
	}
	at, err := r.table(from.Commit)
	if err != nil {
		return page, err
	}
	found, err := d.Tables.Partitions(r.ctx, r.caller, at, from.Key, size)
	page.Partitions = found.Partitions
	if found.Next != nil {
		page.NextPageToken = position{Commit: found.Commit.String(), Key: found.Next}.token()
	}
	return page, err
}

func (d *door) drop(r *request) (client.Commit, error) {
	var body client.DropRequest
	if err := r.decode(&body); err != nil {
		return client.Commit{}, err
	}
	name, branch, err := nameAt(body.Table, body.Branch)
	if err != nil {
		return client.Commit{}, err
	}
	r.setNote(body.Note)
	commit, err := d.Tables.Drop(r.ctx, r.caller, operations.TableAt{Name: name, Revision: branch})
	if err != nil {
		return client.Commit{}, err
	}
	return present.Commit(commit), nil
}
