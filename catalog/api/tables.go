package api

import (
	"cmp"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/operations"
	"github.com/tarn-catalog/tarn/versioning"
)

const maxRows = 10_000

type tableQuery struct {
	Table string `query:"table" required:"true" doc:"A table or view, as NS.T or NS.T@REV."`
	atRevision
}

// at returns the table, at a page token's commit if there is one.
func (q tableQuery) at(commit string) (operations.TableAt, error) {
	name, rev, err := nameAt(q.Table, q.Revision, commit)
	return operations.TableAt{Name: name, Revision: rev}, err
}

func (d *door) table(r *request, q tableQuery) (client.Table, error) {
	at, err := q.at("")
	if err != nil {
		return client.Table{}, err
	}
	table, err := d.Tables.Describe(r.ctx, r.caller, at)
	table.Properties = present.OrEmpty(table.Properties)
	return table, err
}

type rowsQuery struct {
	tableQuery
	Limit int `query:"limit" minimum:"1" maximum:"10000" default:"10" doc:"How many rows at most."`
}

func (d *door) rows(r *request, q rowsQuery) (client.Rows, error) {
	if q.Limit > maxRows {
		return client.Rows{}, catalog.Invalidf(
			"invalid limit: Tarn shows %d rows at most, and an engine reads the rest", maxRows)
	}
	at, err := q.at("")
	if err != nil {
		return client.Rows{}, err
	}
	return d.Tables.Head(r.ctx, r.caller, at, q.Limit)
}

type snapshotsQuery struct {
	tableQuery
	pageLimit
}

func (d *door) snapshots(r *request, q snapshotsQuery) (client.SnapshotList, error) {
	at, err := q.at("")
	if err != nil {
		return client.SnapshotList{}, err
	}
	return d.Tables.Snapshots(r.ctx, r.caller, at, q.size())
}

type partitionsQuery struct {
	tableQuery
	paging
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
	commit, err := d.Tables.Drop(r.ctx, r.caller, operations.TableAt{Name: name, Revision: branch})
	if err != nil {
		return client.Commit{}, err
	}
	return present.Commit(commit), nil
}

type statusQuery struct {
	Branch versioning.Revision `query:"branch" doc:"The default is main."`
}

func (d *door) status(r *request, q statusQuery) (client.Status, error) {
	status, err := d.Directories.Status(r.ctx, r.caller, q.Branch)
	return present.Status(status), err
}

func (d *door) record(r *request, body client.RecordRequest) (client.Status, error) {
	branch, branchErr := optionalRevision(body.Branch)
	tables, tablesErr := parseAll(body.Tables, plainName)
	if err := cmp.Or(branchErr, tablesErr); err != nil {
		return client.Status{}, err
	}
	status, err := d.Directories.Record(r.ctx, r.caller, branch, tables, body.Force)
	return present.Status(status), err
}

func (d *door) sync(r *request, body client.SyncRequest) (result client.SyncResult, err error) {
	rev, revErr := optionalRevision(body.Revision)
	tables, tablesErr := parseAll(body.Tables, plainName)
	if err := cmp.Or(revErr, tablesErr); err != nil {
		return result, err
	}
	how := format.Syncing{Discard: body.Discard, AnySize: body.AnySize}
	synced, err := d.Directories.Sync(r.ctx, r.caller, rev, tables, how)
	result.Tables = present.Each(synced, func(n catalog.Name) client.Entry { return present.Entry(catalog.Table, n) })
	return result, err
}

func (d *door) adopt(r *request, body client.AdoptRequest) (client.ModeResult, error) {
	name, err := plainName(body.Table)
	if err != nil {
		return client.ModeResult{}, err
	}
	notes, err := d.Tables.Adopt(r.ctx, r.caller, name, body.AnySize)
	return client.ModeResult{Entry: present.Entry(catalog.Table, name), Notes: append([]string{}, notes...)}, err
}

func (d *door) share(r *request, body client.ShareRequest) (client.ModeResult, error) {
	name, err := plainName(body.Table)
	if err != nil {
		return client.ModeResult{}, err
	}
	notes, err := d.Tables.Share(r.ctx, r.caller, name)
	return client.ModeResult{Entry: present.Entry(catalog.Table, name), Notes: append([]string{}, notes...)}, err
}
