package api

import (
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/export"
)

func (d *door) export(r *request, body client.ExportRequest) (client.Export, error) {
	started, err := d.Exports.Export(r.ctx, r.caller, body)
	return presentExport(started), err
}

type exportsQuery struct {
	Destination string `query:"destination" doc:"A location, or glue:DATABASE."`
	Paging
}

func (d *door) listExports(r *request, q exportsQuery) (page client.ExportPage, err error) {
	size := q.size()
	exports, err := d.Exports.List(r.ctx, r.caller, q.Destination, q.At.Number, size+1)
	if len(exports) > size {
		exports, page.NextPageToken = exports[:size], position{Number: exports[size-1].ID}.token()
	}
	page.Exports = each(exports, presentExport)
	return page, err
}

// ExportID names an export.
type ExportID struct {
	ID int64 `path:"id"`
}

func (d *door) getExport(r *request, in ExportID) (client.Export, error) {
	found, err := d.Exports.Get(r.ctx, r.caller, in.ID)
	return presentExport(found), err
}

type exportDeletion struct {
	ExportID
	Unregister bool `query:"unregister" doc:"Drop those tables from Glue or the metastore instead."`
}

func (d *door) deleteExport(r *request, in exportDeletion) (client.Export, error) {
	deleted, err := d.Exports.Delete(r.ctx, r.caller, in.ID, in.Unregister)
	return presentExport(deleted), err
}

func presentExport(e export.Export) client.Export {
	if e.Err != nil {
		e.Error = new(replyTo(e.Err))
	}
	return e.Export
}

func (d *door) listFollows(r *request, _ nothing) (client.FollowList, error) {
	follows, err := d.Exports.Follows(r.ctx, r.caller)
	return client.FollowList{Follows: follows}, err
}

type followQuery struct {
	Destination string `query:"destination" required:"true" doc:"A location, or glue:DATABASE."`
}

func (d *door) unfollow(r *request, q followQuery) (client.Follow, error) {
	return d.Exports.Unfollow(r.ctx, r.caller, q.Destination)
}
